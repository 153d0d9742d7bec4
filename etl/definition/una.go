package definition

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
)

const unaKind = "RemoteDataLoadWorkflowActivity"

// A unaActivity has the properties of a Remote Data Load activity that bear on the load.
type unaActivity struct {
	Discriminator, Name          string
	DataSource, Folder, FileName string
	TableName                    string
	TableHasHeaders              *bool
	ClearExistingData            bool
}

// FromUna proposes the definition for the JSON of a Remote Data Load activity. Its data
// source becomes an environment variable of the same name, which is to hold the location.
// The destination is spelled as in a definition; the default is a SQLite file.
func FromUna(activity []byte, destination string, options Options) (Proposal, error) {
	var a unaActivity
	if err := json.Unmarshal(bytes.TrimPrefix(activity, []byte("\ufeff")), &a); err != nil {
		return Proposal{}, fmt.Errorf("this is not the JSON of one activity: %w", err)
	}
	switch {
	case a.Discriminator != "" && a.Discriminator != unaKind:
		return Proposal{}, fmt.Errorf("the activity is a %.80q, and only a %s loads a file", a.Discriminator, unaKind)
	case a.DataSource == "" || a.FileName == "" || a.TableName == "":
		return Proposal{}, errors.New("the activity needs dataSource, fileName and tableName")
	case !isVariable(a.DataSource):
		return Proposal{}, fmt.Errorf("the dataSource %.80q cannot name an environment variable: take $ { } = and : out of it", a.DataSource)
	case keepsNoKeys(destination) && !a.ClearExistingData:
		return Proposal{}, errors.New("the activity appends, and csv: and jsonl: are only ever replaced: give a database as the destination")
	}
	if err := checkDestination(destination, options); err != nil {
		return Proposal{}, err
	}
	w := &draft.Draft{}
	w.Comment("", "From the Una activity %s.", cmp.Or(a.Name, a.TableName))
	w.Doubt("", "Set the environment variable %s to the data source: a folder, or a URL such as ftp://user:password@host or s3://bucket.", a.DataSource)
	a.explainVariables(w)
	// Activities tend to keep their default name, and jobs of one name share a ledger.
	name := a.Name
	if name == "" || name == "Remote Data Load" {
		name = a.TableName
	}
	writeTop(w, tableName(name), "${"+a.DataSource+"}", destination)
	w.Line("\nfiles:")
	w.Key("  - ", "name", unaText(w, a.FileName))
	w.Key("    ", "folder", unaText(w, strings.ReplaceAll(a.Folder, `\`, "/")))
	if strings.Contains(a.Folder+a.FileName+a.TableName, "{{foreach:") {
		w.Doubt("    ", "The items of the loop around the activity are not in its JSON: list them under foreach.")
		w.Line(`    foreach: []`)
	}
	if a.TableHasHeaders != nil && !*a.TableHasHeaders {
		w.Line("    header: false")
	}
	w.Line("    loads:")
	w.Key("      - ", "table", a.TableName)
	if a.ClearExistingData {
		w.Line("        mode: REPLACE")
	} else {
		w.Line("        mode: APPEND")
	}
	return Proposal{w.End(), w.Doubts}, nil
}

// unaText keeps a $ from starting a date, which it does not in an activity.
func unaText(d *draft.Draft, text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return strings.ReplaceAll(text, "$", d.Literal("dollar", "$"))
}

func (a *unaActivity) explainVariables(w *draft.Draft) {
	var names []string
	uses := regexp.MustCompile(`\{\{(\w+):([^{}]*)\}\}|\{([^{}]+)\}`)
	for _, use := range uses.FindAllStringSubmatch(a.Folder+"/"+a.FileName+"/"+a.TableName, -1) {
		kind := use[1]
		name := use[2] + use[3]
		switch {
		case kind == "ctx" && !slices.Contains([]string{"year", "month", "day", "date"}, name):
			w.Doubt("", "The context has only year, month, day and date: write {{var:%s}} in place of %s.", name, use[0])
		case (kind == "" || kind == "var") && !slices.Contains(names, name):
			names = append(names, name)
		}
	}
	if names != nil {
		w.Doubt("", "Give these variables their values, under vars or in each run: %s.", strings.Join(names, ", "))
	}
}
