# shellcheck shell=sh disable=SC2154
# Builds a checkout's jar. bin/witan reads this when the jar is stale, and sets root and jar.

say() { printf 'witan: %s\n' "$*" >&2; }
lock=$root/target/launcher.lock

require_maven() {
  command -v mvn >/dev/null ||
    die "Cannot find mvn to build $jar. Install Maven, 3.6.3 or newer, and put it on PATH."
  version=$(mvn -B -v 2>&1 | sed -n 's/.*Apache Maven \([0-9.]*\).*/\1/p')
  case $version in
    '') die "mvn does not run. Check 'mvn -v', or install Maven, 3.6.3 or newer." ;;
    [12].* | 3.[0-5] | 3.[0-5].* | 3.6.[0-2]) die "mvn is Maven $version. Install 3.6.3 or newer." ;;
  esac
}

# The lock is a symlink to its holder's process id. It only saves work: every build has a directory
# of its own and renames a whole jar into place, so a lock broken by mistake harms nothing.
take_lock() {
  waited=0
  until ln -s $$ "$lock" 2>/dev/null; do
    holder=$(readlink "$lock") || holder=
    # After a reboot or in a new container, a dead holder's id may belong to another process.
    if [ -n "$holder" ] && { [ "$holder" = $$ ] || ! kill -0 "$holder" 2>/dev/null; }; then
      rm -rf "$lock" "$root/target/launcher.$holder" 2>/dev/null || true
    elif [ "$waited" -ge 600 ]; then
      rm -f "$lock"
      return
    else
      [ "$waited" -ne 1 ] || say "Waiting for process $holder to build. If it is not building, remove $lock."
      waited=$((waited + 1))
      sleep 1
    fi
  done
}

clean_up() {
  if [ -n "$builder" ] && kill "$builder" 2>/dev/null; then wait "$builder" || true; fi
  rm -rf "$work"
  [ "$(readlink "$lock")" != $$ ] || rm -f "$lock"
}

build() {
  say "Building $jar. The first build downloads its dependencies."
  rm -rf "$work"
  mkdir "$work"
  touch "$work/began"
  (cd "$root" && exec mvn -B -q -Dlauncher="target/launcher.$$" package) </dev/null >&2 &
  builder=$!
  wait "$builder" ||
    die "The build failed; see Maven's output above. It needs a full JDK and, at first, the network."
  builder=
  # Dated by its start, so that a source edited during the build counts as newer.
  touch -r "$work/began" "$work/witan.jar"
  # A running member keeps reading the jar that it opened.
  mv -f "$work/witan.jar" "$jar"
}

require_maven
{ mkdir -p "$root/target" && [ -w "$root/target" ]; } 2>/dev/null ||
  die "Cannot write to $root/target. Run this once as the checkout's owner, to build the jar."
work=$root/target/launcher.$$
builder=
trap clean_up EXIT
trap 'exit 1' HUP INT TERM
take_lock
if stale; then build; fi
clean_up
trap - EXIT HUP INT TERM
