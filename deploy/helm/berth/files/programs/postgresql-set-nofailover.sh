# $1 is true or false. Patroni takes its tags only from its own file.
api=http://127.0.0.1:${PATRONI_PORT:-8008}
python3 - "$1" "${PATRONI_PORT:-8008}" <<'END' || { echo fault:no-patroni-file; exit 1; }
import glob, os, shutil, sys, yaml

def patroni_files():
    for process in glob.glob("/proc/[0-9]*/cmdline"):
        try:
            words = open(process).read().split("\0")
        except (OSError, ValueError):
            continue
        if any(os.path.basename(word) == "patroni" for word in words):
            yield from (os.path.realpath(word) for word in words if word.endswith((".yml", ".yaml")) and os.path.isfile(word))

for path in set(patroni_files()):
    settings = yaml.safe_load(open(path))
    if str(settings["restapi"]["listen"]).endswith(":" + sys.argv[2]):
        tags = settings["tags"] = settings.get("tags") or {}
        tags.pop("nofailover", None)
        if sys.argv[1] == "true":
            tags["nofailover"] = True
        os.umask(0o077)
        with open(path + ".berth", "w") as new:
            yaml.safe_dump(settings, new)
        shutil.copymode(path, new.name)
        os.chown(new.name, os.stat(path).st_uid, os.stat(path).st_gid)
        os.rename(new.name, path)
        sys.exit()
sys.exit(1)
END
curl -sf -m 2 -X POST "$api/reload" >/dev/null || { echo fault:refused; exit 1; }
# A patch that changes nothing wakes Patroni, which would otherwise take up to a whole cycle to reload.
curl -s -m 2 -X PATCH -d '{"berth": null}' "$api/config" >/dev/null
for _ in $(seq 50); do
  case $(curl -s -m 2 "$api/patroni") in
    *'"nofailover": true'*) [ "$1" != true ] || exit 0 ;;
    ?*) [ "$1" = true ] || exit 0 ;;
  esac
  sleep 0.2
done
echo fault:refused
exit 1
