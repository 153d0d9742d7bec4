package definition

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/definition/internal/draft"
	"github.com/flatfeed/flatfeed/etl/definition/internal/profile"
	"github.com/flatfeed/flatfeed/internal/colname"
	"github.com/flatfeed/flatfeed/sink"
)

// A Proposal is a definition for a person to read, and then to run.
type Proposal struct {
	// Text is YAML, with comments. Its paths are relative to [Options.Dir].
	Text string
	// Doubts are what that person should check or settle. The text's comments have them too.
	Doubts []string
}

// Infer reads the whole of a file, in memory that does not grow with it, and proposes a
// definition: how the file is written, types, steps and a key. It leaves a column as text
// where its values can be read in two ways, and says in a doubt whatever it has assumed.
//
// The proposal is safe for later files too. A key that it guessed never overwrites
// a row, and a number with a leading zero is rejected.
func Infer(ctx context.Context, sample Sample, options Options) (Proposal, error) {
	if !utf8.ValidString(sample.Path) {
		return Proposal{}, fmt.Errorf("the name %q is not UTF-8, as a definition is: rename the file", sample.Path)
	}
	if err := checkDestination(sample.Destination, options); err != nil {
		return Proposal{}, err
	}
	keys := sample.keys()
	best := (&sampler{sample, options}).best(ctx, keys.file)
	if err := cmp.Or(ctx.Err(), best.err); err != nil {
		return Proposal{}, err
	}
	if err := best.refuseUnnoticed(); err != nil {
		return Proposal{}, fmt.Errorf("%s: %w", filepath.Base(sample.Path), err)
	}
	keys.file = best.keys
	p := proposer{sample: sample, keys: keys, found: best.Profile}
	p.write(append(best.reasons, best.adviceOnTitles()...))
	proposal := Proposal{p.End(), p.Doubts}
	return proposal, checkProposal(proposal, sample.Destination, options)
}

func checkDestination(destination string, options Options) error {
	if destination == "" || strings.Contains(destination, "${") {
		return nil
	}
	d := &draft.Draft{}
	writeTop(d, "job", "", destination)
	options.HistoryOnly = true
	_, err := parseUnseen(d.End(), options)
	return err
}

// checkProposal finds the mistakes in what the caller gave, such as a key that is no column.
func checkProposal(proposal Proposal, destination string, options Options) error {
	if !keepsNoKeys(destination) {
		// The real one may need a variable that is not set here, or a driver that was not given.
		standIn := &sink.MemoryDestination{}
		options.Registry.Destinations = map[string]etl.Destination{destination: standIn}
		options.Destinations = map[string]func(string) (etl.Destination, error){
			"sqlite": func(string) (etl.Destination, error) { return standIn, nil },
		}
	}
	_, err := parseUnseen(proposal.Text, options)
	return err
}

// keepsNoKeys reports whether a destination is files, which are only ever replaced.
func keepsNoKeys(destination string) bool {
	name, _ := scheme(destination)
	return name == "csv" || name == "jsonl"
}

// A proposer writes the definition for what was found in a sample.
type proposer struct {
	draft.Draft
	sample Sample
	keys   sampleKeys
	found  *profile.Profile
}

func (p *proposer) write(reasons []string) {
	p.Comment("", "Inferred from %s, rows read: %d.", filepath.Base(p.sample.Path), p.found.Result.Read)
	p.doubtLosses()
	writeTop(&p.Draft, tableName(p.sample.table()), p.sample.folder(), p.sample.Destination)
	p.Keys("", p.keys.top)
	hasTimes := slices.ContainsFunc(p.found.Columns, func(c profile.Column) bool { return c.Type == etl.DateTime })
	if hasTimes && !p.keys.top.Has("timezone") {
		p.Line("timezone: UTC  # of times that have no offset; name the sender's, such as Europe/Brussels")
	}
	p.writeTable()
	p.Line("")
	for _, reason := range reasons {
		p.Doubt("", "%s", reason)
	}
	p.suggestDatedName()
	p.sample.writeFile(&p.Draft, p.keys.file)
	p.writeMode()
	p.Keys("        ", p.withColumns(p.keys.load))
}

// doubtLosses tells of all that the definition will not load.
func (p *proposer) doubtLosses() {
	found := p.found
	if rejected := found.Result.Rejected; rejected > 0 {
		first := found.Result.Samples[0]
		p.Doubt("", "Rows that cannot be read, and will be rejected: %d. The first is on line %d: %s.", rejected, first.Line, first.Detail)
	}
	// Many such rows are only sparse.
	if found.LoneRows > 0 && len(found.Columns) > 2 && 10*found.LoneRows <= found.Result.Created {
		p.Doubt("", "Rows that have only one cell: %d. The first is on line %d. They are loaded; if they are titles or notes, pass over them with skip_lines.", found.LoneRows, found.FirstLoneLine)
	}
	if sheets := found.Result.IgnoredSheets; len(sheets) > 0 {
		p.Doubt("", "These sheets have data too, and are not loaded: %s. Each needs an entry of its own under files, with xlsx.sheet.", strings.Join(sheets, ", "))
	}
	unnamed := slices.IndexFunc(found.Columns, func(c profile.Column) bool { return c.Header == "" })
	if unnamed >= 0 && found.Header.JSON && len(found.Columns) > 1 {
		found.Columns = slices.Delete(found.Columns, unnamed, unnamed+1)
		p.Doubt("", "A declared column cannot take a key that is empty, so that key's values are not loaded.")
	}
	if p.headerIsRow() {
		found.Key = ""
		p.Doubt("", "Line %d was taken for the header, but looks like a row. If it is one, infer again with no header.", found.Header.Line)
	}
}

// headerIsRow reports whether a header is a value of its own column, and no header only a word above typed values.
func (p *proposer) headerIsRow() (isRow bool) {
	if p.found.Header.JSON || p.keys.file.Has("header") {
		return false
	}
	for _, c := range p.found.Columns {
		if c.Type == "" || c.Type == etl.Boolean {
			continue
		}
		if c.Header == "" || strings.Trim(c.Header, "0123456789+-.,/:TZ ") != "" {
			return false
		}
		isRow = true
	}
	return isRow
}

// guessesKey reports whether the table gets the key that was found. A mode that needs no key gets none.
func (p *proposer) guessesKey() bool {
	mode := p.sample.Mode
	return p.found.Key != "" && len(p.sample.Key) == 0 && !keepsNoKeys(p.sample.Destination) && (mode == "" || mode.Keyed())
}

func (p *proposer) writeTable() {
	p.Line("\ntables:\n  %s:", draft.Quote(p.sample.table()))
	if p.guessesKey() {
		p.Line("    key: [%s]  # no two rows of this file share it; make sure that none ever will", draft.Quote(p.found.Key))
	} else if len(p.sample.Key) > 0 {
		p.Line("    key: %s", draft.List(each(p.sample.Key, p.columnFor)))
	}
	p.Line("    columns:")
	for _, c := range p.found.Columns {
		p.writeColumn(c)
	}
}

// columnFor returns the name of a header's column. Any other text stays as it is.
func (p *proposer) columnFor(header string) string {
	for _, c := range p.found.Columns {
		if c.Header == header || c.Name == colname.Clean(header) {
			return c.Name
		}
	}
	return header
}

func (p *proposer) writeColumn(c profile.Column) {
	const indent = "      "
	if c.Doubtful {
		p.Doubt(indent, "%s is %s.", c.Name, c.Note)
	} else if c.Note != "" {
		p.Comment(indent, "%s is %s.", c.Name, c.Note)
	}
	keys := "name: " + draft.Quote(c.Name)
	if c.Type != "" {
		keys += ", type: " + string(c.Type)
	}
	if c.Type == etl.Decimal {
		keys += fmt.Sprintf(", precision: %d, scale: %d", c.Precision, c.Scale)
	}
	if c.IsNumber() {
		keys += ", leading_zeros: reject"
	}
	p.Line("%s- {%s}", indent, keys)
}

func (p *proposer) suggestDatedName() {
	name := filepath.Base(p.sample.Path)
	if strings.ContainsAny(name, "${") {
		return
	}
	dated := regexp.MustCompile(`20\d\d-[01]\d-[0-3]\d`).ReplaceAllLiteralString(name, "$yyyy-$MM-$dd")
	dated = regexp.MustCompile(`20\d\d[01]\d[0-3]\d`).ReplaceAllLiteralString(dated, "$yyyyMMdd")
	if dated != name {
		p.Comment("", "For a file of each day, write name: %s", draft.Quote(dated))
	}
}

func (p *proposer) writeMode() {
	const indent = "        "
	switch {
	case p.sample.Mode != "":
		p.Key(indent, "mode", string(p.sample.Mode))
	case keepsNoKeys(p.sample.Destination):
		p.Line("%smode: REPLACE", indent)
		if p.found.Result.Read == 0 && !p.keys.load.Has("allow_empty") {
			p.Line("%sallow_empty: true  # remove this once files have rows, so that an empty one clears nothing", indent)
		}
	case len(p.sample.Key) > 0:
		p.Line("%smode: CREATE_OR_UPDATE  # use SYNC if each file has the whole table", indent)
	case p.guessesKey():
		p.Line("%smode: CREATE_ONLY  # once you are sure of the key, use CREATE_OR_UPDATE to update rows too", indent)
	default:
		p.Line("%smode: APPEND  # no key was found; use REPLACE if each file has the whole table", indent)
	}
}

// withColumns adds to a load's keys the columns that need more than a match by name.
func (p *proposer) withColumns(load draft.Keys) draft.Keys {
	spelled := make(map[string]int)
	fits := make(map[string]int)
	for _, c := range p.found.Columns {
		spelled[c.Header]++
		fits[colname.Fold(c.Header)]++
	}
	for i, c := range p.found.Columns {
		switch folded := colname.Fold(c.Header); {
		case p.found.Header.Positional, c.Header == "":
		case spelled[c.Header] > 1:
			load = load.WithDefault(colname.Position(i), "columns", c.Name, "from")
		case folded != colname.Fold(c.Name), fits[folded] > 1:
			load = load.WithDefault(draft.Quote(c.Header), "columns", c.Name, "from")
		}
		if len(c.Steps) > 0 {
			load = load.WithDefault("["+strings.Join(c.Steps, ", ")+"]", "columns", c.Name, "transform")
		}
	}
	return load
}
