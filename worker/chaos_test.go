//go:build integration

package worker_test

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/inbox"
	"github.com/weir/weir/worker/internal/sqltest"
	"github.com/weir/weir/worker/outbox"
)

const (
	chaosAccounts = 500
	// chaosRound is the number of orders between two kills.
	chaosRound = 4000
	// roleVariable makes the test binary a relay or a worker.
	roleVariable = "WEIRTEST_CHAOS_ROLE"
)

// chaosOrder is an account's Nth order.
type chaosOrder struct{ Account, N int }

var chaosOrders = worker.Topic[chaosOrder]{Name: "orders", Partitions: 8, MaxLen: 1000}

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		log.Fatal(playRole(role, os.Args[1], os.Args[2]))
	}
	m.Run()
}

func TestIntegrationChaos(t *testing.T) {
	broker := testenv.Weir(t)
	runChaos(t, 100_000, broker.URL(), func() {
		broker.Kill()
		broker.Start()
	})
}

func TestIntegrationChaosOnThreeNodes(t *testing.T) {
	cluster := testenv.WeirCluster(t)
	runChaos(t, 10*chaosRound, cluster.SentinelURL(), func() {
		leader := cluster.Leader()
		leader.Kill()
		leader.Start()
	})
}

func TestIntegrationChaosOnRedis(t *testing.T) {
	broker := testenv.Redis(t, "--appendonly", "yes", "--appendfsync", "always")
	runChaos(t, 5*chaosRound, broker.URL(), func() {
		broker.Kill()
		broker.Start()
	})
}

// runChaos sends orders through outbox, stream, workers and inbox, and kills a
// worker, a relay or the broker in the middle of every round.
func runChaos(t *testing.T, orders int, brokerURL string, killBroker func()) {
	databaseURL := testenv.Postgres(t)
	db := sqltest.Open(t, "pgx", databaseURL)
	must(t, outbox.CreateTable(t.Context(), db, outbox.PostgreSQL))
	must(t, inbox.CreateTable(t.Context(), db))
	// Nothing in this table would refuse a repeat, or an order out of turn.
	sqltest.Exec(t, db, `CREATE TABLE effects (id BIGSERIAL, account INT, n INT)`)
	var relays, workers []*child
	for range 2 {
		relays = append(relays, startChild(t, "relay", brokerURL, databaseURL))
	}
	for range 3 {
		workers = append(workers, startChild(t, "worker", brokerURL, databaseURL))
	}
	// The sequence runs a little ahead of the commits, but costs nothing to read.
	progress := func() int { return sqltest.Int(t, db, `SELECT last_value FROM effects_id_seq`) }

	random := rand.New(rand.NewPCG(1, 2))
	for round := range orders / chaosRound {
		eventually(t, "the workers keep up", func() bool { return progress() >= (round-1)*chaosRound })
		placeOrders(t, db, round*chaosRound, func() {
			switch round % 4 {
			case 0, 2:
				workers[random.IntN(len(workers))].restart()
			case 1:
				relays[0].restart()
				relays[1].restart()
			case 3:
				killBroker()
			}
		})
	}

	client := open(t, brokerURL)
	eventually(t, "all is done", func() bool {
		if progress() < orders || sqltest.Int(t, db, `SELECT count(*) FROM weir_outbox`) > 0 {
			return false
		}
		backlog, err := chaosOrders.Backlog(t.Context(), client, "g")
		return err == nil && backlog == worker.Backlog{}
	})
	effects := sqltest.Int(t, db, `SELECT count(*) FROM effects`)
	misplaced := sqltest.Int(t, db, `SELECT count(*) FROM (
		SELECT n, row_number() OVER (PARTITION BY account ORDER BY id) - 1 AS place FROM effects) AS e WHERE n <> place`)
	if effects != orders || misplaced != 0 {
		t.Errorf("%d orders had %d effects, %d of them out of place", orders, effects, misplaced)
	}
}

// placeOrders commits a round of orders in transactions that overlap, and so
// commit out of turn. It calls midway while they are under way.
func placeOrders(t *testing.T, db *sql.DB, first int, midway func()) {
	const writers = 4
	var wg, halfway sync.WaitGroup
	halfway.Add(writers)
	for writer := range writers {
		wg.Go(func() {
			for start := first; start < first+chaosRound; start += chaosAccounts {
				tx, err := db.BeginTx(t.Context(), nil)
				for account := writer; account < chaosAccounts && err == nil; account += writers {
					err = outbox.Publish(t.Context(), tx, chaosOrders, chaosOrder{account, start / chaosAccounts}, worker.Key(strconv.Itoa(account)))
				}
				if err == nil {
					err = tx.Commit()
				}
				if err != nil {
					t.Error(err)
				}
				if start == first+chaosRound/2 {
					halfway.Done()
				}
			}
		})
	}
	halfway.Wait()
	midway()
	wg.Wait()
}

// child is a relay or a worker in a process of its own.
type child struct {
	t    *testing.T
	role string
	args []string
	cmd  *exec.Cmd
}

func startChild(t *testing.T, role string, args ...string) *child {
	c := &child{t: t, role: role, args: args}
	c.start()
	t.Cleanup(c.kill)
	return c
}

func (c *child) start() {
	c.cmd = exec.Command(os.Args[0], c.args...)
	c.cmd.Env = append(os.Environ(), roleVariable+"="+c.role)
	c.cmd.Stderr = c.t.Output()
	_, err := c.cmd.StdinPipe()
	must(c.t, err)
	must(c.t, c.cmd.Start())
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // if it has ended already, the check below says so
	if err := c.cmd.Wait(); c.cmd.ProcessState.Exited() {
		c.t.Errorf("a %s ended by itself: %v", c.role, err)
	}
}

func (c *child) restart() {
	c.kill()
	c.start()
}

func playRole(role, brokerURL, databaseURL string) error {
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // ends when the test does, however it ends
		os.Exit(1)
	}()
	db, err := sql.Open("pgx", databaseURL)
	if err != nil {
		return err
	}
	db.SetMaxIdleConns(8)
	client, err := worker.Open(brokerURL)
	for ; err != nil; client, err = worker.Open(brokerURL) {
		time.Sleep(10 * time.Millisecond) // the broker is restarting
	}
	if role == "relay" {
		return outbox.Relay(context.Background(), db, outbox.PostgreSQL, client)
	}
	config := worker.Config{Group: "g", Concurrency: 6, Lease: time.Second, MaxAttempts: 100, Backoff: func(int) time.Duration { return 10 * time.Millisecond }}
	return chaosOrders.Consume(context.Background(), client, config, inbox.Handler(db, func(ctx context.Context, tx *sql.Tx, m *worker.Message[chaosOrder]) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO effects (account, n) VALUES ($1, $2)`, m.Value.Account, m.Value.N)
		if err == nil && m.Attempt == 1 && rand.N(2000) == 0 {
			return fmt.Errorf("order %v: %w", m.Value, errTest)
		}
		return err
	}))
}
