//go:build integration

package inbox_test

import (
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/worker/internal/sqltest"
)

func TestIntegrationPostgreSQL(t *testing.T) {
	testInbox(t, sqltest.Open(t, "pgx", testenv.Postgres(t)))
}
