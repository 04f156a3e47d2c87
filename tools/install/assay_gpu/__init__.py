"""The commands that pip installs. Each replaces itself with the C++ program of the same name."""

import os
import signal
import sys
from importlib import metadata
from pathlib import Path

HERE = Path(__file__).resolve().parent
OPEN_MPI = HERE / "openmpi"  # only in a wheel from tools/wheel


def assay() -> None:
    start("assay")


def assay_bench() -> None:
    if OPEN_MPI.exists():
        use_own_open_mpi()
    # The wheel of each library goes first, so that Assay tests the files that PyTorch loads.
    folders = []
    for line in (HERE / "nvidia_wheels.txt").read_text().splitlines():
        requirement, library, rival = line.split()
        folders.append(folder_of(library, requirement, rival))
    folders.append(os.environ.get("LD_LIBRARY_PATH", ""))
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    start("assay_bench")


def files_named(library: str, wheel: str) -> list[Path]:
    try:
        return [Path(file.locate()) for file in metadata.files(wheel) or [] if file.name == library]
    except metadata.PackageNotFoundError:
        return []


def folder_of(library: str, requirement: str, rival: str) -> str:
    """Where the wheel put the library. Without one, a build from source uses its toolkit's."""
    wheel = requirement.partition(">")[0]
    found = [file for file in files_named(library, wheel) if file.exists()]
    # NCCL's wheels for CUDA 12 and 13 write the same file, so it could be from either.
    clashes = bool(set(found) & set(files_named(library, rival)))
    if found and not clashes:
        return str(found[0].parent)
    if not OPEN_MPI.exists():
        return ""
    problem = f"{library} is not installed: pip install --force-reinstall '{requirement}'"
    if clashes:
        problem = (
            f"{wheel} and {rival} overwrite each other: uninstall both, install {rival} again, "
            "and install Assay in a virtual environment of its own"
        )
    print(f"assay_bench: {problem}", file=sys.stderr)
    sys.exit(3)


def use_own_open_mpi() -> None:
    """Keeps the folders and plug-ins of the machine's own MPI and hwloc out of the wheel's."""
    for layer in ("OPAL", "PMIX"):
        os.environ[f"{layer}_PKGLIBDIR"] = str(OPEN_MPI / layer.lower())
        os.environ[f"{layer}_PKGDATADIR"] = os.environ[f"{layer}_SYSCONFDIR"] = str(OPEN_MPI)
    os.environ.update(OMPI_MCA_pml="ob1", HWLOC_PLUGINS_PATH="")


def start(program: str) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that
        signal.signal(number, signal.SIG_DFL)
    # `assay run` looks for assay_bench beside the first argument.
    os.execv(HERE / "bin" / program, [os.path.realpath(sys.argv[0]), *sys.argv[1:]])
