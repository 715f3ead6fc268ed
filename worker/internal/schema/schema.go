// Package schema creates the tables of outbox and inbox.
package schema

import (
	"context"
	"database/sql"
)

// Create runs statements of the form CREATE ... IF NOT EXISTS.
func Create(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		// In PostgreSQL the loser of a race to create fails, once the winner has committed.
		if _, err := db.ExecContext(ctx, statement); err != nil {
			if _, err := db.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
	}
	return nil
}
