package bench

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	_ "time/tzdata"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/etl/definition/drivers"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/pgtest"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
)

const (
	small = 10
	// postgres stands for a database that is made when it is needed.
	postgres = "postgres:"
)

// sizes are the numbers of rows at which everything is timed. The last two show how time grows with the input.
var sizes = []struct {
	name string
	rows int
}{{"small", small}, {"medium", 100_000}, {"large", 1_000_000}}

// A runner does one execution of the definition at a path.
type runner func(tb testing.TB, path string, dryRun bool) job.Record

func throughAPI(tb testing.TB, path string, dryRun bool) job.Record {
	set := drivers.New()
	defer set.Close()
	d, err := definition.Load(path, set.Options())
	require.NoError(tb, err)
	record, err := d.Job.Run(tb.Context(), job.Options{Force: true, DryRun: dryRun})
	require.NoError(tb, err)
	return record
}

// command returns the program that FLATFEED names, or else builds one.
func command(tb testing.TB) string {
	if program := os.Getenv("FLATFEED"); program != "" {
		return program
	}
	program := filepath.Join(tb.TempDir(), "flatfeed")
	said, err := exec.Command("go", "build", "-o", program, "../../../etl/cmd/flatfeed").CombinedOutput()
	require.NoError(tb, err, "%s", said)
	return program
}

func throughCommand(program string) runner {
	return func(tb testing.TB, path string, dryRun bool) (record job.Record) {
		args := []string{"run", path, "--force", "--json"}
		if dryRun {
			args = append(args, "--dry-run")
		}
		out, _ := exec.Command(program, args...).Output() // rejects give a status that is not 0
		require.NoError(tb, json.Unmarshal(out, &record))
		return record
	}
}

// A fixture is a scenario with its files made.
type fixture struct {
	*scenario
	folder, url  string
	first, input []byte
	rows, size   int
}

func (s *scenario) fixture(tb testing.TB, rows int) *fixture {
	if rows > small {
		rows = int(float64(rows) * cmp.Or(s.scale, 1))
	}
	f := &fixture{scenario: s, folder: tb.TempDir(), url: cmp.Or(s.destination, "csv:out"), rows: rows}
	if f.url == postgres {
		f.url = pgtest.URL(tb)
	}
	if s.onto {
		f.first, _ = s.render(tb, sampledata.Export{Rows: rows, Seed: 3})
	}
	f.input, f.size = s.render(tb, sampledata.Export{Rows: rows, Seed: 3, Later: s.onto})
	return f
}

// plainFiles has the exports that many scenarios share, since making one takes longer than loading it.
var plainFiles = map[sampledata.Export][]byte{}

// render returns an export as the scenario's file, and its size before any compression.
func (s *scenario) render(tb testing.TB, export sampledata.Export) (file []byte, size int) {
	plain := s.write == nil && s.change == nil
	if file := plainFiles[export]; plain && file != nil {
		return file, len(file)
	}
	write := s.write
	if write == nil {
		write = delimited(false)
	}
	file, size, err := write(customers(export, s.change))
	require.NoError(tb, err)
	if plain {
		plainFiles[export] = file
	}
	return file, size
}

func (f *fixture) path() string { return filepath.Join(f.folder, "job.yaml") }

func (f *fixture) deliver(tb testing.TB, input []byte, mode string) {
	require.NoError(tb, os.WriteFile(filepath.Join(f.folder, cmp.Or(f.file, "in.csv")), input, 0o600))
	require.NoError(tb, os.WriteFile(f.path(), []byte(f.definition(f.url, mode)), 0o600))
}

// reset leaves the destination as the timed load is to find it.
func (f *fixture) reset(tb testing.TB) {
	require.NoError(tb, os.RemoveAll(f.folder))
	require.NoError(tb, os.Mkdir(f.folder, 0o700))
	f.exec(tb, "drop table if exists customers")
	mode := cmp.Or(f.mode, "REPLACE")
	if f.onto {
		first := mode
		if mode == "DELETE" || mode == "UPDATE_ONLY" {
			first = "CREATE_ONLY"
		}
		f.deliver(tb, f.first, first)
		throughAPI(tb, f.path(), false)
		f.exec(tb, "vacuum analyze customers")
	}
	f.deliver(tb, f.input, mode)
}

func (f *fixture) exec(tb testing.TB, statement string) {
	if f.destination != postgres {
		return
	}
	conn, err := pgx.Connect(tb.Context(), f.url)
	require.NoError(tb, err)
	defer conn.Close(tb.Context())
	_, err = conn.Exec(tb.Context(), statement)
	require.NoError(tb, err)
}

// check keeps a scenario from being fast by doing other work than it says.
func (f *fixture) check(tb testing.TB, record job.Record) {
	require.Empty(tb, record.Error)
	load := record.Files[0].Loads[0]
	require.EqualValues(tb, f.rows, load.Read)
	require.Positive(tb, load.Written+load.Unchanged)
	if !f.rejects {
		require.LessOrEqual(tb, load.Rejected, int64(2+f.rows/40), "%v", load.RejectCounts)
	}
}

func TestEveryScenarioLoads(t *testing.T) {
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			f := s.fixture(t, small)
			f.reset(t)
			f.check(t, throughAPI(t, f.path(), s.dryRun))
		})
	}
}

// BenchmarkLoad times whole executions, from reading the definition to storing the
// record. Its MB/s are of the input once it is decompressed.
func BenchmarkLoad(b *testing.B) {
	for _, size := range sizes {
		b.Run(size.name, func(b *testing.B) {
			b.Run("api", func(b *testing.B) { benchmark(b, size.rows, throughAPI) })
			b.Run("command", func(b *testing.B) { benchmark(b, size.rows, throughCommand(command(b))) })
		})
	}
}

func benchmark(b *testing.B, rows int, run runner) {
	for _, s := range scenarios() {
		b.Run(s.name, func(b *testing.B) {
			f := s.fixture(b, rows)
			b.SetBytes(int64(f.size))
			for b.Loop() {
				b.StopTimer()
				f.reset(b)
				b.StartTimer()
				f.check(b, run(b, f.path(), s.dryRun))
			}
		})
	}
}
