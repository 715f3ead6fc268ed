//go:build integration

package outbox_test

import (
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/worker/internal/sqltest"
	"github.com/weir/weir/worker/outbox"
)

func TestIntegrationPostgreSQL(t *testing.T) {
	testOutbox(t, sqltest.Open(t, "pgx", testenv.Postgres(t)), outbox.PostgreSQL, testenv.Valkey(t).URL())
}
