//go:build integration

package migrate_test

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedisToCluster(t *testing.T) {
	suite(t, testenv.Redis(t).URL(), testenv.ValkeyCluster(t).URL())
}

func TestIntegrationClusterToRedis(t *testing.T) {
	suite(t, testenv.ValkeyCluster(t).URL(), testenv.Redis(t).URL()+"?protocol=2")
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
