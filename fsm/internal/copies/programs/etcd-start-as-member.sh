# The server of a rebuilt pod has tried to found a cluster. This has its next start join the one that exists.
# If it still runs, it ends within 30 seconds, when its purge of old files misses the folder.
! grep -qs '^initial-cluster-state:.*existing' "$CONFIG_FILE_PATH" || exit 0
[ -n "$DATA_DIR" ] || { echo fault:refused; exit 1; }
[ ! -e "$DATA_DIR" ] || mv "$DATA_DIR" "$DATA_DIR.before-joining-$(date +%s)" || { echo fault:refused; exit 1; }
sed 's/^initial-cluster-state:.*/initial-cluster-state: existing/' "$CONFIG_TEMPLATE_PATH" >"$CONFIG_FILE_PATH" || { echo fault:refused; exit 1; }
