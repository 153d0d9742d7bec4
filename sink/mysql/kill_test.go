package mysql_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	gomysql "github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/sink/internal/dbtest"
	"github.com/flatfeed/flatfeed/sink/mysql"
	"github.com/flatfeed/flatfeed/source"
)

// appendingJob makes a parent, a child, and a table from a header that then gains a column. No table but the parent has a key to stop a second load.
func appendingJob(destination etl.Destination, isAtomic bool) job.Job {
	var inbox, rejects source.MemoryDir
	past := time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, header := range map[string]string{"p.csv": "id", "c.csv": "p", "a.csv": "a", "b.csv": "b"} {
		inbox.Set(name, dbtest.Lines(header, 200, strconv.Itoa), past)
	}
	appending := func(name, table string) job.File {
		return job.File{Name: name, Loads: []job.Load{{Table: table, Mode: etl.Append}}}
	}
	j := job.Job{
		Name: "j", Location: &inbox, Destination: destination, Rejects: job.Rejects{Location: &rejects}, Atomic: isAtomic,
		Tables: map[string]job.Table{"p": {Columns: []etl.Column{id}}, "c": {Columns: []etl.Column{{Name: "p", Type: etl.Integer, References: "p.id"}}}},
		Files:  []job.File{appending("p.csv", "p"), appending("c.csv", "c"), appending("a.csv", "t")},
	}
	if !isAtomic {
		j.Files = append(j.Files, appending("b.csv", "t"))
	}
	return j
}

// requireLoadedOnce runs the job to its end, and empties the database.
func (db database) requireLoadedOnce(t *testing.T, isAtomic bool) {
	t.Helper()
	_, err := appendingJob(db.Destination, isAtomic).Run(t.Context(), job.Options{})
	require.NoError(t, err)
	rows := "400"
	if isAtomic {
		rows = "200"
	}
	require.Equal(t, []string{"200|200|200|" + rows}, db.Rows(t, "select (select count(*) from p), (select count(*) from c), count(a), count(*) from t"))
	require.Empty(t, db.Rows(t, "select table_name from information_schema.tables where table_schema = database() and table_comment like '%unfinished%'"))
	require.Equal(t, []string{"c"}, db.Rows(t, "select table_name from information_schema.referential_constraints where constraint_schema = database()"))
	db.Exec(t, "drop table c, p, t")
}

// A fuse cuts a connection once so many packets have been sent, before the last is answered.
type fuse struct {
	left atomic.Int64
	// isFinal cuts all later connections too, as the end of the process would.
	isFinal bool
}

type fusedConn struct {
	net.Conn
	fuse *fuse
}

func (c fusedConn) Write(p []byte) (int, error) {
	left := c.fuse.left.Add(-1)
	if left < 0 && c.fuse.isFinal {
		c.Close()
	}
	if left == 0 {
		defer c.Close()
	}
	return c.Conn.Write(p)
}

func (s server) connectThrough(t *testing.T, f *fuse, database string) *sql.DB {
	config := s.config(t, database, "")
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		return fusedConn{conn, f}, err
	}
	connector, err := gomysql.NewConnector(config)
	require.NoError(t, err)
	return connect(t, connector)
}

// cuts is how many moments are tried. FLATFEED_TEST_CUTS asks for more.
func cuts() int {
	n, _ := strconv.Atoi(os.Getenv("FLATFEED_TEST_CUTS"))
	return max(n, 8)
}

func TestEachFileLoadsOnceThoughConnectionsAreCut(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		for _, isAtomic := range []bool{false, true} {
			db := s.create(t, "")
			runWith := func(f *fuse) error {
				pool := s.connectThrough(t, f, db.name)
				defer pool.Close()
				_, err := appendingJob(mysql.Database(pool), isAtomic).Run(t.Context(), job.Options{})
				return err
			}
			db.requireLoadedOnce(t, isAtomic)
			whole := new(fuse)
			require.NoError(t, runWith(whole))
			db.requireLoadedOnce(t, isAtomic)

			random := rand.New(rand.NewPCG(1, 2))
			failures := 0
			for i := range cuts() {
				f := &fuse{isFinal: i%2 == 0}
				f.left.Store(1 + random.Int64N(-whole.left.Load()))
				t.Logf("atomic %v, final %v: cut after packet %d", isAtomic, f.isFinal, f.left.Load())
				if runWith(f) != nil {
					failures++
				}
				if !f.isFinal && db.Has("c") {
					require.Equal(t, []string{"200"}, db.Rows(t, "select count(*) from c"), "a process that lives drops the table of a load that failed")
				}
				db.requireLoadedOnce(t, isAtomic)
			}
			require.Positive(t, failures)
		}
	})
}

const victimVariable = "FLATFEED_TEST_VICTIM"

func TestEachFileLoadsOnceThoughProcessesAreKilled(t *testing.T) {
	if address := os.Getenv(victimVariable); address != "" {
		destination, err := mysql.URL(address)
		require.NoError(t, err)
		fmt.Println("starting")
		_, err = appendingJob(destination, false).Run(t.Context(), job.Options{})
		require.NoError(t, err)
		return
	}
	name := t.Name()
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		address := s.url(t)
		address.Path = db.name
		started := time.Now()
		db.requireLoadedOnce(t, false)
		whole := time.Since(started)
		random := rand.New(rand.NewPCG(3, 4))
		for range cuts() / 2 {
			victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+name+"$")
			victim.Env = append(os.Environ(), victimVariable+"="+address.String())
			output, err := victim.StdoutPipe()
			require.NoError(t, err)
			require.NoError(t, victim.Start())
			_, err = output.Read(make([]byte, 1))
			require.NoError(t, err)
			time.Sleep(time.Duration(random.Float64() * float64(whole) / 2))
			_ = victim.Process.Kill() // it may have ended
			_ = victim.Wait()
			db.requireLoadedOnce(t, false)
		}
	})
}

// After a kill, the next file may have other columns than the one that was loading.
func TestTheNextRunDropsWhatAKilledOneLeft(t *testing.T) {
	onBoth(t, func(t *testing.T, s server) {
		db := s.create(t, "")
		kill := func(text string) {
			f := &fuse{isFinal: true}
			f.left.Store(1 << 30)
			p := db.into(mysql.Table(s.connectThrough(t, f, db.name), "t"), etl.Append, text)
			p.Progress = func(etl.Progress) { f.left.Store(0) }
			require.Error(t, run(t, p))
		}
		kill("lost\n1\n")
		require.Equal(t, []string{"t.lost"}, db.columns(t))
		db.Load(t, etl.Append, "a\n1\n")
		kill("a,lost,used\n1,1,1\n")
		db.Exec(t, "update t set used = 'by another program'")
		db.Load(t, etl.Append, "a\n2\n")
		require.Equal(t, []string{"t.a", "t.used"}, db.columns(t))
	})
}
