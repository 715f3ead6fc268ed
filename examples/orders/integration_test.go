//go:build integration

package main

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationRedis(t *testing.T) {
	if err := run(testenv.Redis(t).URL()); err != nil {
		t.Fatal(err)
	}
}
