# shellcheck shell=bash

# unpack_debian SUITE ARCHITECTURE FOLDER [--no-deps] PACKAGE...
# Unpacks packages of another Debian suite or architecture into a folder, and installs nothing.
unpack_debian() (
  suite=$1 architecture=$2 folder=$3 downloads=$3.apt
  shift 3
  [[ ! -d $folder ]] || exit 0
  # shellcheck disable=SC2016 # apt expands it
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$downloads"/{lists,archives}/partial
  echo "deb $mirror $suite main" >"$downloads/sources.list"
  : >"$downloads/status"
  apt=(apt-get -qq -o "Dir::Etc::sourcelist=$downloads/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$downloads/lists" -o "Dir::State::status=$downloads/status" -o "Dir::Cache=$downloads"
    -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  cd "$downloads/archives" || exit
  if [[ $1 == --no-deps ]]; then
    "${apt[@]}" download "${@:2}"
  else
    "${apt[@]}" install --download-only --no-install-recommends "$@"
  fi
  for package in ./*.deb; do dpkg-deb --extract "$package" "$downloads/root"; done
  mv "$downloads/root" "$folder"
  rm -r "$downloads"
)
