#!/bin/sh
# Takes compute-sanitizer's place where there is no GPU. It keeps its flags in LOG.flags, and runs
# the command, which may write reports to $LOG and can see $TOOL.
if [ "$1" = --help ]; then
  echo "${STAND_IN_HELP:---kernel-name-exclude}"
  exit 0
fi
flags=
while [ "${1#--}" != "$1" ]; do
  flags="$flags $1"
  case $1 in
    --*=*) shift; continue ;;
    --tool) export TOOL="$2" ;;
    --log-file) LOG=$(printf %s "$2" | sed 's/%%/%/g') ;;
  esac
  flags="$flags $2"
  shift 2
done
export LOG
echo "$flags" >"$LOG.flags"
echo "========= COMPUTE-SANITIZER" >"$LOG"
"$@"
status=$?
if [ "$status" -lt 128 ]; then
  errors=$(grep -c -e '= Error' -e '= Uninit' "$LOG")
  echo "========= ERROR SUMMARY: $errors errors" >>"$LOG"
fi
exit "$status"
