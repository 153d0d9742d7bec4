// Upload is a service whose customers import their contacts from a file. It previews the file,
// takes a mapping, does a dry run, commits, and hands back the rejected rows as JSON and as a file.
//
//	TENANTS='{"a-long-random-token": "acme"}' go run ./examples/upload [postgres://...]
//	curl -H 'Authorization: Bearer a-long-random-token' -F file=@contacts.csv http://127.0.0.1:8080/preview
package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/httpapi"
	"github.com/flatfeed/flatfeed/sink/postgres"
	"github.com/flatfeed/flatfeed/sink/sqlite"
)

// The table is the service's own. No upload may write its column is_admin.
const schema = `create table if not exists contacts (
	tenant text not null,
	email text not null,
	name varchar(80) not null,
	phone text,
	born date,
	is_admin boolean not null default false,
	primary key (tenant, email))`

func main() {
	flag.Parse()
	if err := run(cmp.Or(flag.Arg(0), "contacts.db")); err != nil {
		log.Fatal(err)
	}
}

func run(database string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var tenants map[string]string
	if json.Unmarshal([]byte(os.Getenv("TENANTS")), &tenants) != nil {
		return errors.New(`set TENANTS to the tenant of each token, as in {"a-long-random-token": "acme"}`)
	}
	s, err := open(ctx, database)
	if err != nil {
		return err
	}
	defer s.close()
	if _, err := s.db.ExecContext(ctx, schema); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err != nil {
		return err
	}
	return httpapi.Serve(ctx, listener, routes(s.contacts, tenants, "rejects"))
}

// A store is the service's database, for its own queries and as a sink.
type store struct {
	db       *sql.DB
	contacts etl.Sink
	close    func()
}

// open takes a PostgreSQL URL, or the path of a SQLite file.
func open(ctx context.Context, database string) (store, error) {
	if strings.HasPrefix(database, "postgres") {
		pool, err := pgxpool.New(ctx, database)
		if err != nil {
			return store{}, err
		}
		return store{stdlib.OpenDBFromPool(pool), postgres.Table(pool, "contacts"), pool.Close}, nil
	}
	file, err := sqlite.Open(database)
	if err != nil {
		return store{}, err
	}
	db, err := sql.Open("sqlite", database)
	closeBoth := func() {
		db.Close()
		file.Close()
	}
	return store{db, file.Table("contacts"), closeBoth}, err
}

// routes serves each request as the tenant whose token it has. The tenant never comes from the upload.
func routes(contacts etl.Sink, tenants map[string]string, rejects string) http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(importer, http.ResponseWriter, *http.Request){
		"POST /preview":       importer.preview,
		"POST /dry-run":       importer.dryRun,
		"POST /commit":        importer.commit,
		"GET /rejects/{name}": importer.download,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			for token, tenant := range tenants {
				if httpapi.Bearer(token)(r) == nil {
					serve(importer{contacts, tenant, filepath.Join(rejects, tenant)}, w, r)
					return
				}
			}
			writeJSON(w, http.StatusUnauthorized, answer{Error: "the request has no valid token"})
		})
	}
	return http.MaxBytesHandler(mux, 20<<20)
}

func writeJSON(w http.ResponseWriter, status int, a answer) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(a)
}
