//go:build integration

package admin_test

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedis(t *testing.T)   { suite(t, testenv.Redis(t).URL()) }
func TestIntegrationRESP2(t *testing.T)   { suite(t, testenv.Valkey(t).URL()+"?protocol=2") }
func TestIntegrationCluster(t *testing.T) { suite(t, testenv.ValkeyCluster(t).URL()) }
