package remote_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/internal/test/sampledata"
	"github.com/flatfeed/flatfeed/sink"
	"github.com/flatfeed/flatfeed/sink/sqlite"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/testserver"
	"github.com/flatfeed/flatfeed/source/sftp"
	"github.com/flatfeed/flatfeed/transform"
	"github.com/flatfeed/flatfeed/validate"
)

const (
	benchRows = 650_000 // about 100 MB
	benchFile = "customers.csv"
)

// BenchmarkLoad times, in turn, a load from a folder, a download by the usual tool, and a load from the
// server, from connecting to the last row. It reports their medians, and ratio: the last over the longer of the others.
func BenchmarkLoad(b *testing.B) {
	b.Run("nowhere", func(b *testing.B) { benchmarkLoad(b, func() etl.Destination { return nowhere{} }) })
	b.Run("sqlite", func(b *testing.B) {
		folder := b.TempDir()
		benchmarkLoad(b, func() etl.Destination {
			require.NoError(b, errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)))
			return sqlite.File(filepath.Join(folder, "bench.db"))
		})
	})
}

// benchmarkLoad takes an empty destination from to for each load.
func benchmarkLoad(b *testing.B, to func() etl.Destination) {
	var export bytes.Buffer
	require.NoError(b, sampledata.Export{Rows: benchRows}.WriteCSV(&export))
	local := source.Dir(b.TempDir())
	put(b, local, benchFile, export.String())
	export = bytes.Buffer{}

	for _, name := range []string{"OpenSSH", "vsftpd", "MinIO"} {
		b.Run(name, func(b *testing.B) {
			s, folder := servers[name](b), newFolder()
			if name == "OpenSSH" {
				s = byKey(b)
			}
			deliver(b, local, s.open(b, way{folder: folder}))
			contenders := map[string]func(){
				"local":  func() { load(b, to(), local) },
				"bare":   func() { download(b, name, s, folder) },
				"remote": func() { load(b, to(), s.open(b, way{folder: folder})) },
			}
			if name == "OpenSSH" {
				far := testserver.NewProxy(b, s.address, 50*time.Millisecond)
				contenders["delayed"] = func() { load(b, to(), s.open(b, way{address: far.Address, folder: folder})) }
				// Logging in takes nine round trips, which no number of requests in flight can hide.
				for name, w := range map[string]way{"logged-in": {folder: folder}, "logged-in-delayed": {address: far.Address, folder: folder}} {
					location := s.open(b, w)
					load(b, to(), location)
					contenders[name] = func() { load(b, to(), location) }
				}
			}
			took := race(b, contenders)
			b.ReportMetric(took["remote"]/max(took["local"], took["bare"]), "ratio")
			if took["delayed"] > 0 {
				b.ReportMetric(took["delayed"]/took["remote"], "delay-ratio")
				b.ReportMetric(took["logged-in-delayed"]/took["logged-in"], "logged-in-delay-ratio")
			}
		})
	}
}

// byKey logs in as the bare download does, which spares the server its slow hash of a password.
func byKey(b *testing.B) server {
	known, err := os.ReadFile(os.Getenv("FLATFEED_TEST_SFTP_KNOWN_HOSTS"))
	require.NoError(b, err)
	return urlServer(b, os.Getenv("FLATFEED_TEST_SFTP"), func(url string, _ source.Retry) (source.Remote, error) {
		return sftp.Open(url, sftp.Config{HostKey: string(known), KeyFile: os.Getenv("FLATFEED_TEST_SFTP_KEY")})
	})
}

// nowhere is the quickest destination there can be, which leaves a slow download nothing to hide behind.
type nowhere struct{}

func (n nowhere) Open(context.Context, string, etl.Access) (etl.Conn, error) { return n, nil }
func (nowhere) Table(string) etl.Sink                                        { return sink.CSV(io.Discard) }
func (nowhere) Close() error                                                 { return nil }

// load runs a job that cleans and checks every row.
func load(b *testing.B, to etl.Destination, from source.Location) {
	header := sampledata.Header()
	columns := make([]etl.Column, len(header))
	for i, column := range map[int]etl.Column{
		sampledata.ID:        {Type: etl.Integer, Required: true},
		sampledata.Email:     {Required: true, MaxLength: 120, Transform: transform.Lower(), Validate: validate.Email()},
		sampledata.LastName:  {MaxLength: 40, Transform: transform.Upper()},
		sampledata.Title:     {Transform: transform.Map(map[string]string{"Mr": "M", "Mrs": "F", "Ms": "F", "Miss": "F"})},
		sampledata.BirthDate: {Type: etl.Date, Transform: transform.Date("dd/MM/yyyy")},
		sampledata.Country:   {Transform: transform.Country(), Validate: validate.Country()},
		sampledata.Language:  {Transform: transform.Language(), Validate: validate.Language()},
		sampledata.Postcode:  {Transform: transform.KeepLeft(4)},
		sampledata.Address:   {Transform: transform.Replace("Street", "St")},
		sampledata.Balance:   {Type: etl.Decimal, Precision: 12, Scale: 2, Transform: transform.RemoveChars("$,")},
		sampledata.LastSeen:  {Type: etl.DateTime},
	} {
		columns[i] = column
	}
	for i, name := range header {
		columns[i].Name = name
	}
	record, err := job.Job{
		Name: "bench", Location: from, Destination: to, Rejects: job.Rejects{Location: new(source.MemoryDir)},
		Tables: map[string]job.Table{"customers": {Columns: columns}},
		Files:  []job.File{{Name: benchFile, Loads: []job.Load{{Table: "customers", Mode: etl.Replace}}}},
	}.Run(b.Context(), job.Options{})
	require.NoError(b, err)
	require.EqualValues(b, benchRows, record.Files[0].Loads[0].Read)
}

func deliver(b *testing.B, from, to source.Location) {
	content, err := read(b, from, benchFile)
	require.NoError(b, err)
	put(b, to, benchFile, content)
	b.Cleanup(func() { require.NoError(b, to.Remove(context.Background(), benchFile)) })
}

// race returns each contender's median, in milliseconds.
func race(b *testing.B, contenders map[string]func()) map[string]float64 {
	times := map[string][]float64{}
	for b.Loop() {
		for name, contender := range contenders {
			runtime.GC()
			began := time.Now()
			contender()
			times[name] = append(times[name], time.Since(began).Seconds()*1000)
		}
	}
	medians := map[string]float64{}
	for name, all := range times {
		slices.Sort(all)
		medians[name] = all[len(all)/2]
		b.ReportMetric(medians[name], name+"-ms")
	}
	b.ReportMetric(0, "ns/op")
	return medians
}

func download(b *testing.B, name string, s server, folder string) {
	var command *exec.Cmd
	switch name {
	case "OpenSSH":
		u := parse(b, os.Getenv("FLATFEED_TEST_SFTP"))
		command = exec.Command("sftp", "-q", "-F", "none", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-P", u.Port(),
			"-i", os.Getenv("FLATFEED_TEST_SFTP_KEY"), "-o", "UserKnownHostsFile="+os.Getenv("FLATFEED_TEST_SFTP_KNOWN_HOSTS"),
			u.User.Username()+"@"+u.Hostname()+":"+folder+"/"+benchFile, filepath.Join(b.TempDir(), benchFile))
	case "vsftpd":
		command = curl(os.Getenv("FLATFEED_TEST_FTP") + "/" + folder + "/" + benchFile)
	case "MinIO":
		command = curl("http://"+s.address+"/"+testserver.Bucket+"/"+folder+"/"+benchFile, "--aws-sigv4", "aws:amz:us-east-1:s3",
			"--user", os.Getenv("AWS_ACCESS_KEY_ID")+":"+s.secret)
	}
	output, err := command.CombinedOutput()
	require.NoError(b, err, "%s", output)
}

func curl(arguments ...string) *exec.Cmd {
	return exec.Command("curl", append(arguments, "--silent", "--show-error", "--fail", "--noproxy", "*", "--output", os.DevNull)...)
}

// BenchmarkList lists 10,000 files, 20 ms away.
func BenchmarkList(b *testing.B) {
	for _, name := range []string{"OpenSSH", "vsftpd", "MinIO"} {
		b.Run(name, func(b *testing.B) {
			s, folder := servers[name](b), newFolder()
			near := s.open(b, way{folder: folder})
			for i := range 10_000 {
				put(b, near, fmt.Sprintf("customers_%05d.csv", i), "id\n")
			}
			far := s.open(b, way{address: testserver.NewProxy(b, s.address, 20*time.Millisecond).Address, folder: folder})
			for b.Loop() {
				require.Len(b, names(b, far, "."), 10_000)
			}
		})
	}
}
