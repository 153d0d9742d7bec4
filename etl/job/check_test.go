package job_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/transform"
)

func TestCheckSaysWhere(t *testing.T) {
	file := func(f job.File) func(*job.Job) {
		return func(j *job.Job) {
			if f.Loads == nil {
				f.Loads = into("t", etl.Append)
			}
			j.Files = append(j.Files, f)
		}
	}
	load := func(l ...job.Load) func(*job.Job) { return file(job.File{Name: "b.csv", Loads: l}) }
	column := func(c ...etl.Column) func(*job.Job) {
		return load(job.Load{Table: "people", Mode: etl.Append, Columns: c})
	}
	table := func(declared job.Table) func(*job.Job) { return func(j *job.Job) { j.Tables["t"] = declared } }
	for _, test := range []struct {
		change func(*job.Job)
		want   string
	}{
		{func(j *job.Job) { j.Name = " " }, "^name: "},
		{func(j *job.Job) { j.Destination = nil }, "^destination: "},
		{func(j *job.Job) { j.Files = nil }, "^files: "},
		{func(j *job.Job) { j.After = job.Move("../out") }, "^after: "},
		{func(j *job.Job) { j.After = job.Move("/") }, "^after: "},
		{func(j *job.Job) { j.Rejects.Keep = -1 }, "^rejects.keep: "},
		{file(job.File{}), "^file 2, name: .*regex"},
		{file(job.File{Name: "a", Regex: "a"}), "^file 2, name: "},
		{file(job.File{Name: "{Nope}.csv"}), `^file 2, name: .*"Nope".*Up`},
		{file(job.File{Name: "{{ctx:week}}.csv"}), `^file 2, name: .*ctx:year`},
		{file(job.File{Name: "{{foreach:item}}.csv"}), `^file 2, name: .*foreach list`},
		{file(job.File{Name: "{Up}/x.csv"}), "^file 2, name: .*inside the location"},
		{file(job.File{Name: "/etc/x.csv"}), "^file 2, name: "},
		{file(job.File{Name: "$YYYYMMDD.csv"}), "^file 2, name: .*yyyy"},
		{file(job.File{Name: "$yyyymmdd.csv"}), "^file 2, name: .*MM"},
		{file(job.File{Name: "a", Folder: "/a/{Up}/{Up}"}), "^file 2, folder: .*leaves"},
		{file(job.File{Name: "a", Folder: `a\..\..`}), "^file 2, folder: .*leaves"},
		{file(job.File{Name: "a", Folder: "$HH"}), "^file 2, folder: .*no time"},
		{file(job.File{Name: "a", ForEach: []string{"x", "x"}}), "^file 2, foreach: "},
		{file(job.File{Regex: "a)|(b"}), "^file 2, regex: "},
		{file(job.File{Name: "a", Loads: []job.Load{}}), "^file 2, loads: "},
		{file(job.File{Name: "a", Options: []source.Option{source.Trailer("(")}}), "^file 2: trailer"},
		{file(job.File{Regex: ".*", Loads: into("t", etl.Replace)}), "^file 2, load 1, mode: .*REPLACE_FILE"},
		{file(job.File{Name: "{{foreach:item}}", ForEach: []string{"a", "b"}, Loads: into("t", etl.Replace)}), "^file 2, load 1, mode: a second REPLACE"},
		{load(append(into("t", etl.ReplaceFile), into("T", etl.ReplaceFile)...)...), "^file 2, load 2, mode: a second REPLACE_FILE"},
		{load(job.Load{Table: "t"}), "^file 2, load 1, mode: .*CREATE_OR_UPDATE"},
		{load(job.Load{Mode: etl.Append}), "^file 2, load 1, table: "},
		{load(job.Load{Table: "public.FLATFEED_ledger", Mode: etl.Append}), "^file 2, load 1, table: .*flatfeed_"},
		{load(job.Load{Table: "t", Mode: etl.Append, MaxRejects: etl.Percent(101)}), "^file 2, load 1, max_rejects: "},
		{load(job.Load{Table: "t", Mode: etl.Append, Provenance: []etl.Provenance{"x"}}), "^file 2, load 1, provenance: "},
		{func(j *job.Job) { j.Tables["people"] = job.Table{Columns: people.Columns} }, "^file 1, load 1, mode: .*key"},
		{column(etl.Column{Name: "agee"}), `^file 2, load 1, column "agee": .*id, name, age`},
		{column(etl.Column{Name: "age"}, etl.Column{Name: "age"}), `column "age": .*twice`},
		{column(etl.Column{Name: "age", Required: true}), `column "age": .*declaration`},
		{column(etl.Column{Name: "age", Value: "{Nope}"}), `column "age", value: `},
		{column(etl.Column{Name: "name", Transform: transform.Date("dd/mm/yyyy")}), `column "name", transform: .*MM`},
		{table(job.Table{Columns: []etl.Column{{Name: "a", Type: "text"}}}), `^table "t", column "a", type: the type`},
		{table(job.Table{Columns: []etl.Column{{Name: "a", References: "people.nr"}}}), `^table "t", column "a", references: `},
		{table(job.Table{Columns: people.Columns, Key: []string{"nr"}}), `^table "t", key: `},
		{func(j *job.Job) { j.KeepHistory = -1 }, "^history.keep: "},
		{file(job.File{Name: "o_*.csv"}), "^file 2, name: .*glob"},
		{file(job.File{Name: "a", Glob: "a"}), "^file 2, name: .*exactly one"},
		{file(job.File{Glob: "../*.csv"}), "^file 2, glob: .*inside"},
		{file(job.File{Glob: "[a"}), "^file 2, glob: .*closed"},
		{file(job.File{Name: "a", Marker: "../ok"}), "^file 2, marker: "},
		{file(job.File{Name: "{{ctx:now}}"}), "^file 2, name: .*value"},
		{file(job.File{Glob: "*", Loads: into("people", etl.Sync)}), "^file 2, load 1, mode: .*last file's rows"},
		{load(append(into("people", etl.Sync), into("people", etl.Sync)...)...), "^file 2, load 2, mode: a second SYNC"},
		{load(job.Load{Table: "t", Mode: etl.Append, Scope: map[string]string{"a": ""}}), "^file 2, load 1, scope: "},
		{column(etl.Column{Name: "age", Value: "old"}), `column "age", value: `},
		{column(etl.Column{Name: "name", Lookup: etl.Lookup{Table: "Flatfeed_state", By: "key", Take: "value"}}), `column "name", lookup: .*flatfeed_`},
		{table(job.Table{MaxRows: -1}), `^table "t", max_rows: `},
	} {
		t.Run(test.want, func(t *testing.T) {
			r := newRig(t, upsert("a.csv"))
			r.Destination, r.Vars = unopenable{}, map[string]string{"Up": ".."}
			require.NoError(t, r.Check())
			test.change(&r.Job)

			record, err := r.Run(t.Context(), job.Options{})
			_, typed := errors.AsType[*job.CheckError](err)
			require.True(t, typed, err)
			assert.Regexp(t, test.want, err.Error())
			assert.ErrorIs(t, err, etl.ErrInvalid)
			assert.EqualError(t, r.Check(), err.Error())
			assert.Empty(t, record.ID)
		})
	}
}
