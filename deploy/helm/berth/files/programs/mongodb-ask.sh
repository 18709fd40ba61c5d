shell=mongosh
command -v mongosh >/dev/null || shell=mongo
# A member has no users until it has made its first copy, so it is asked for its state before the login.
"$shell" --quiet --port "${SERVICE_PORT:-27017}" admin --eval '
  var env = typeof process == "undefined" ? _getEnv : function (name) { return process.env[name] };
  var hello = db.runCommand({isMaster: 1});
  if (!hello.ismaster && !hello.secondary) {
    print("filling:yes");
  } else if (!env("MONGODB_ROOT_PASSWORD") || db.auth(env("MONGODB_ROOT_USER"), env("MONGODB_ROOT_PASSWORD"))) {
    var status = db.runCommand({replSetGetStatus: 1}), config = db.runCommand({replSetGetConfig: 1}).config;
    if (!status.ok) throw status.errmsg;
    var self = status.members.filter(function (m) { return m.self })[0], at = self.optime.ts;
    print("member:" + JSON.stringify({
      set: String(config.settings.replicaSetId).match(/[0-9a-f]{24}/)[0], term: Number(String(status.term).replace(/[^0-9]/g, "")),
      id: self._id, state: self.state, source: !!(status.syncSourceHost || status.syncingTo),
      seconds: at.getHighBitsUnsigned ? at.getHighBitsUnsigned() : at.t, count: at.getLowBitsUnsigned ? at.getLowBitsUnsigned() : at.i,
      voters: config.members.filter(function (m) { return m.votes > 0 }).map(function (m) { return m._id })
    }));
  }' 2>&1
echo "kibibytes:$(timeout 1 du -sk "${MONGODB_ROOT:-/data/mongodb}" 2>/dev/null | cut -f 1)"
