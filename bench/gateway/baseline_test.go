//go:build integration

package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// TestMain lets the test binary run as the baseline, in a process of its own.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "baseline" {
		log.Fatal(http.ListenAndServe(os.Args[3], baseline(os.Args[2])))
	}
	m.Run()
}

// baseline is the bridge that a team writes by hand: an XREAD loop for each
// browser. It reads in large batches and flushes once a batch.
func baseline(addr string) http.Handler {
	// A blocked read outlives its browser, so the pool has room for every round's.
	client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: 2000 * readRounds, ReadTimeout: time.Minute})
	read := func(r *http.Request, cursor string) ([]redis.XMessage, error) {
		args := &redis.XReadArgs{Streams: []string{r.PathValue("key"), cursor}, Count: 1000, Block: 30 * time.Second}
		streams, err := client.XRead(r.Context(), args).Result()
		if err != nil {
			return nil, err
		}
		return streams[0].Messages, nil
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/streams/{key}/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: ready\ndata: {}\n\n")
		for cursor := "0-0"; http.NewResponseController(w).Flush() == nil; {
			messages, err := read(r, cursor)
			if err != nil && !errors.Is(err, redis.Nil) {
				return
			}
			for _, m := range messages {
				data, _ := json.Marshal(m.Values)
				fmt.Fprintf(w, "id: %s\ndata: %s\n\n", m.ID, data)
				cursor = m.ID
			}
		}
	})
	mux.HandleFunc("GET /v1/streams/{key}", func(w http.ResponseWriter, r *http.Request) {
		messages, err := read(r, r.FormValue("after"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_ = json.NewEncoder(w).Encode(struct {
			Entries []redis.XMessage `json:"entries"`
			Cursor  string           `json:"cursor"`
		}{messages, messages[len(messages)-1].ID})
	})
	mux.HandleFunc("POST /v1/streams/{key}", func(w http.ResponseWriter, r *http.Request) {
		var fields map[string]string
		if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		id, err := client.XAdd(r.Context(), &redis.XAddArgs{Stream: r.PathValue("key"), Values: fields}).Result()
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(map[string]string{"id": id})
	})
	return mux
}
