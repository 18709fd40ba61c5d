package message

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// secret would pass for a name.
const secret = "hunter2"

var examples = []struct{ text, want string }{
	{
		`Error creating: pods "j-abcde" is forbidden: exceeded quota: team, requested: limits.cpu=500m,pods=1, used: pods=2, limited: pods=2`,
		`exceeded quota: team; requested: limits.cpu=500m,pods=1; used: pods=2; limited: pods=2`,
	},
	{`pods "p" is forbidden: failed quota: team: must specify limits.cpu for: a`, `failed quota: team; must specify limits.cpu`},
	{
		`pods "p" is forbidden: maximum memory usage per Container is 1Gi, but limit is 2Gi`,
		`maximum memory usage per Container is 1Gi; but limit is 2Gi`,
	},
	{`pods "p" is forbidden: violates PodSecurity "restricted:latest": runAsUser=0`, `violates PodSecurity "restricted:latest"`},
	{
		`admission webhook "policy.example.com" denied the request: {"args": ["secret \"x\""]} secret "hunter2" not found`,
		`admission webhook "policy.example.com" denied the request`,
	},
	{`failed calling webhook "a.b": Post "https://u:hunter2@a.b": no such host`, `failed calling webhook "a.b"`},
	{
		`MountVolume.SetUp failed for volume "pvc-1" : rpc error: code = Unknown desc = mount -o password=hunter2`,
		`MountVolume.SetUp failed for volume "pvc-1"; rpc error: code = Unknown`,
	},
	{
		`MountVolume.SetUp failed for volume "tls" : secret "db-tls" not found`,
		`MountVolume.SetUp failed for volume "tls"; secret "db-tls" not found`,
	},
	{
		`Multi-Attach error for volume "pvc-1" Volume is already used by pod(s) a-0, b-0`,
		`Multi-Attach error for volume "pvc-1"; Volume is already used by pod(s) a-0, b-0`,
	},
	{
		`Failed to pull image "r.example:5000/db/pg:16.9": GET https://r.example/?token=hunter2: 401 Unauthorized`,
		`Failed to pull image "r.example:5000/db/pg:16.9"; 401 Unauthorized`,
	},
	{`Failed to pull image "user:hunter2@r.example/pg"`, ``},
	{`Readiness probe failed: psql postgres://u:hunter2@db: backup hunter2 not found`, `Readiness probe failed`},
	{`Exec lifecycle hook ([sh -c login hunter2]) for Container "a" failed`, `Exec lifecycle hook`},
	{`Pod "p" is invalid: spec.containers[0].env[0].value: Invalid value: "hunter2"`, `Pod "p" is invalid`},
	{`backups.dataprotection.kubeblocks.io "nightly" not found`, `backups.dataprotection.kubeblocks.io "nightly" not found`},
	{`backup nightly not found in namespace shop`, `backup nightly not found in namespace shop`},
	{`Failed to process the operation of OpsRequest: Pod "db-7" not found`, `Pod "db-7" not found`},
	{`either by the external provisioner 'rancher.io/local-path' or manually`, `external provisioner 'rancher.io/local-path'`},
	{`cannot read {"sql":{"name":"b","encryptedSystemAccounts":"hunter2"}}`, ``},
	{`password "hunter2" not found, used: hunter2=1`, ``},
	{`exceeded quota: ` + strings.Repeat("a", MaxLength) + `, used: pods=2`, `used: pods=2`},
}

func TestOnlyKnownPhrasesAreKept(t *testing.T) {
	for _, example := range examples {
		assert.Equal(t, example.want, Keep(example.text))
	}
}

func TestEveryBlankIsDefined(t *testing.T) {
	for _, phrase := range phrases() {
		assert.NotContains(t, phrase.pattern.String(), "<")
	}
}

func TestCodesAndImages(t *testing.T) {
	assert.Equal(t, "CrashLoopBackOff", Code("CrashLoopBackOff"))
	assert.Empty(t, Code("cannot log in with "+secret))
	assert.Equal(t, "r.example/pg:16", Image("r.example/pg:16"))
	assert.Empty(t, Image("https://u:"+secret+"@r.example/pg"))
}

func FuzzKeep(f *testing.F) {
	for _, example := range examples {
		f.Add(example.text, uint(len(example.text)/2))
	}
	f.Fuzz(func(t *testing.T, text string, at uint) {
		kept := Keep(text)
		require.LessOrEqual(t, len(kept), MaxLength)
		require.Regexp(t, `^[ -~]*$`, kept)
		require.Equal(t, kept, Keep(kept), "a dump must read as the cluster did")

		if strings.Contains(text, secret) {
			return
		}
		at %= uint(len(text) + 1)
		for _, quoted := range []string{" --password=" + secret, ` {"value":"` + secret + `"}`, " https://u:" + secret + "@host "} {
			require.NotContains(t, Keep(text[:at]+quoted+text[at:]), secret)
		}
	})
}
