//go:build integration

package main

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationScriptsOnRedis(t *testing.T) {
	runScripts(t, "testdata/script/any-*.txtar", false, func(t *testing.T) string { return testenv.Redis(t).URL() })
}

func TestIntegrationScriptsOnCluster(t *testing.T) {
	runScripts(t, "testdata/script/any-[iw]*.txtar", false, func(t *testing.T) string { return testenv.ValkeyCluster(t).URL() })
}
