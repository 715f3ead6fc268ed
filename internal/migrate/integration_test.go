//go:build integration

package migrate_test

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedisToCluster(t *testing.T) {
	from, to := testenv.Redis(t).URL(), testenv.ValkeyCluster(t).URL()
	suite(t, from, to)
	sideKeys(t, from, to, "k:side", "{k:side}")
}

func TestIntegrationClusterToRedis(t *testing.T) {
	from, to := testenv.ValkeyCluster(t).URL(), testenv.Redis(t).URL()+"?protocol=2"
	suite(t, from, to)
	sideKeys(t, from, to, "{k:side}", "k:side")
}

// sideKeys expects word of the keys beside a stream, whose prefix is here on the
// source and there on the destination. A stream with its own hash tag needs none.
func sideKeys(t *testing.T, fromURL, toURL, here, there string) {
	p := pair{t, open(t, fromURL), open(t, toURL), "*k:side*"}
	p.from.script(fmt.Sprintf(`
		XADD %[1]s:dead * n 1
		ZADD %[1]s:delayed 1 m
		XADD {k:side-tagged} * n 1
		XADD {k:side-tagged}:dead * n 1
		RPUSH k:side-list:dead 1`, here))
	const want = `%[1]s:%[3]s: its link to stream "k:side", whose %[4]s the worker library and weir look for in "%[2]s:%[3]s" on the destination: drain it first, or move them`
	_, omissions := p.migrate(false)
	p.expect(omissions, fmt.Sprintf(want, here, there, "dead", "dead letters")+"\n"+fmt.Sprintf(want, here, there, "delayed", "delayed messages"))
}

func TestIntegrationNamesWhatOnlyRedisHas(t *testing.T) {
	redis := testenv.Redis(t)
	p := pair{t, open(t, redis.URL()), open(t, testenv.Valkey(t).URL()), ""}
	open(t, redis.URL()+"/3").script("SET k:elsewhere 1")
	p.from.script(`
		HSET k:hash a 1
		HEXPIRE k:hash 1000 FIELDS 1 a
		XADD k:idmp IDMP producer first * n 1
		XADD k:nack 1-0 n 1
		XGROUP CREATE k:nack g 0
		XREADGROUP GROUP g ann STREAMS k:nack >
		XNACK k:nack g FAIL IDS 1 1-0
		VADD k:vectors VALUES 2 1 1 a`)
	_, omissions := p.migrate(false)
	p.expect(omissions, `: database 3 has 1 key: migrate it with /3 at the end of both URLs
k:hash: the expiry of single fields; on the destination they stay
k:idmp: its memory of 1 IDMP ID, so a producer's retry can add a duplicate
k:vectors: its type, vectorset, is not supported`)
	p.expect(must(p.to.do("XAUTOCLAIM", "k:nack", "g", "bob", "3600000", "0", "JUSTID").ToAny()), "[0-0 [1-0] []]")
}
