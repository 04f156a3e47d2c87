# shellcheck shell=bash

# unpack_debian SUITE ARCHITECTURE FOLDER [--no-deps] PACKAGE...
# Unpacks packages of another Debian suite or architecture into a folder, and installs nothing.
unpack_debian() (
  suite=$1 architecture=$2 folder=$3 work=$3.apt
  shift 3
  [[ ! -d $folder ]] || exit 0
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$work"/{lists,archives}/partial
  echo "deb $mirror $suite main" >"$work/sources.list"
  : >"$work/status"
  apt=(apt-get -qq -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  cd "$work/archives" || exit
  if [[ $1 == --no-deps ]]; then
    "${apt[@]}" download "${@:2}"
  else
    "${apt[@]}" install --download-only --no-install-recommends "$@"
  fi
  for package in ./*.deb; do dpkg-deb --extract "$package" "$work/root"; done
  mv "$work/root" "$folder"
  rm -r "$work"
)
