//go:build integration

package follow_test

import (
	"testing"

	"github.com/weir/weir/internal/testenv"
)

func TestIntegrationNoSilentLossOnRedis(t *testing.T) { noSilentLoss(t, testenv.Redis(t).Addr()) }

func TestIntegrationNoSilentLossOnValkey(t *testing.T) { noSilentLoss(t, testenv.Valkey(t).Addr()) }
