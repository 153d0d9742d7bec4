package etl

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/flatfeed/flatfeed/internal/plain"
	"github.com/flatfeed/flatfeed/internal/rejectfile"
)

// A planner makes a plan out of a pipeline, its table's shape and the input's header.
type planner struct {
	pipeline *Pipeline
	shape    *shape
	plan     *plan
	matcher  *matcher
	// absent marks the fields that a [Surveyor] has not seen so far.
	absent []bool

	// used has the columns that the load's formulas read.
	used map[string]bool
	// stored and unstored become the plan's columns.
	stored, unstored []plannedColumn
	// lacking are the headers that the load needs and the file does not have.
	lacking []string
	// unfiltered are the headers whose steps or rules a DELETE cannot run, since the file does not have them.
	unfiltered []string
	// misfit is the first reason, other than lacking, why the header does not fit.
	misfit error
}

// plan returns a plan even if the header does not fit, for a preview to show. The error is then an [ErrHeader].
func (p *Pipeline) plan(s *shape, header Header, absent []bool) (*plan, error) {
	pl := &plan{sentWidth: len(header.Names), nullValues: p.NullValues, origin: p.Origin, hasSourceName: p.SourceName != ""}
	pl.originNote = rejectfile.Note{Origin: p.Origin}.String()
	if header.Positional {
		header.Names = s.positionalNames(len(header.Names), p.Mode)
	} else if rejectfile.IsHeader(header.Names) {
		pl.rejectFile = p.newRejectReader(header)
		header.Names = pl.rejectFile.names
	}
	pl.exempt = p.CatchUp || pl.rejectFile != nil
	pl.load = p.newLoad(header, pl.exempt)
	pl.load.RejectFile = pl.rejectFile != nil
	pl.load.Described = s.described
	if pl.load.Clear == ClearFile {
		pl.load.Header.File = cmp.Or(p.SourceName, header.File)
		if pl.load.Header.File == "" {
			return nil, badSetting("mode", "REPLACE_FILE needs a source that has a name")
		}
	}

	pr := &planner{pipeline: p, shape: s, plan: pl, matcher: pl.newMatcher(), absent: absent}
	if s.FromHeader {
		if i := slices.IndexFunc(header.Names, isNotText); i >= 0 {
			problem := fmt.Sprintf("field %d has bytes that are not UTF-8 text; name the file's encoding", i+1)
			return nil, &SettingError{Setting: "encoding", Err: &HeaderError{Found: header.Names, Line: header.Line, problem: problem}}
		}
		pr.matcher.cleaned = s.cleanNames(header, func(field int) bool { return p.grows(s) && pl.isAbsent(absent, field) })
	}
	if header.Positional {
		pr.misfit = s.checkPositions(header.Names)
	}
	pr.findUsed()
	columns := pr.matchColumns()
	for _, column := range columns {
		pr.place(column)
	}
	pr.findFormulaFields()
	pr.finish()
	err := pr.checkHeader()
	if err != nil && pl.rejectFile.mayBeForOthers() {
		pr.standBy(columns, err)
		return pl, nil
	}
	return pl, err
}

func isNotText(s string) bool { return !plain.IsText(s) }

// newLoad turns the mode into what a sink is told. An input that only adds neither clears nor removes.
func (p *Pipeline) newLoad(header Header, onlyAdds bool) Load {
	load := Load{Mode: p.Mode, Operations: p.Mode.operation(), DryRun: p.DryRun, MaxRows: p.MaxRows, Zone: p.Zone, Header: header}
	switch {
	case p.Mode == ByRow:
		load.Operations = 0
		for _, mode := range p.Operation.Values {
			load.Operations |= mode.operation()
		}
	case onlyAdds && p.Mode.Clears():
		load.Mode = Append
	case onlyAdds && p.Mode == Sync:
		load.Mode = CreateOrUpdate
	case p.Mode == Replace:
		load.Clear = ClearTable
	case p.Mode == ReplaceFile:
		load.Clear = ClearFile
	case p.Mode == Sync:
		load.Sync = true
	}
	return load
}

// writes reports whether the load gives the sink a column, if the file has it.
func (pr *planner) writes(column *TableColumn) bool {
	p := pr.pipeline
	switch {
	case column.NotStored:
		return false
	case pr.identifies(column):
		return true
	case p.Mode == Delete || column.NotLoaded:
		return false
	case column.IsProvenance():
		return slices.Contains(p.Provenance, Provenance(column.Name))
	}
	return !p.OnlyListed || pr.shape.listed[column.Name]
}

// identifies reports whether a column has a part in finding the stored row that a row may change.
func (pr *planner) identifies(column *TableColumn) bool {
	return column.Key || column.Name == pr.shape.newer || pr.shape.scope[column.Name] != Null
}

// filters reports whether a DELETE was given steps or rules for a column that it has no other use for.
func (pr *planner) filters(column *TableColumn) bool {
	return pr.pipeline.Mode == Delete && !column.NotLoaded && (column.Transform != nil || column.Validate != nil)
}

// reads reports whether the load has a use for a column that it does not write.
func (pr *planner) reads(column *TableColumn) bool {
	mayBeAsked := pr.shape.listed[column.Name] && !column.IsProvenance() && pr.pipeline.hasRowFuncs()
	return column.NotStored || pr.used[column.Name] || column.Name == pr.shape.operation || pr.filters(column) || mayBeAsked
}

// findUsed follows the formulas that will run to the columns that they read.
func (pr *planner) findUsed() {
	s := pr.shape
	pr.used = make(map[string]bool)
	var follow func(f rowFunc)
	follow = func(f rowFunc) {
		for _, i := range f.columns {
			if name := s.Columns[i].Name; !pr.used[name] {
				pr.used[name] = true
				follow(s.formulas.computed[i])
			}
		}
	}
	for _, f := range slices.Concat(s.formulas.skips, s.formulas.checks) {
		follow(f)
	}
	for i := range s.Columns {
		if column := &s.Columns[i]; column.Formula != nil && (pr.writes(column) || pr.reads(column)) {
			follow(s.formulas.computed[i])
		}
	}
}

// matchColumns gives each column its field, adds those that the table gains, and settles the load's Table.
func (pr *planner) matchColumns() []plannedColumn {
	s := pr.shape
	var matches []headerMatch
	if s.picks != nil {
		matches = pr.matcher.pick(s.Columns, s.picks)
	} else {
		matches = pr.matcher.match(s.Columns)
	}
	columns := make([]plannedColumn, len(s.Columns))
	for i, column := range s.Columns {
		columns[i] = plannedColumn{TableColumn: column, field: matches[i].field, own: noColumn, scope: s.scope[column.Name]}
		if pr.writes(&column) || pr.reads(&column) {
			pr.misfit = cmp.Or(pr.misfit, matches[i].err)
		}
	}
	existing := len(s.existing())
	if pr.pipeline.grows(s) && pr.pipeline.Mode != Delete {
		columns = append(columns, pr.newColumns(columns)...)
		// New columns stand in the header's order, listed or not, and those with no header last.
		added := columns[existing:]
		sort.SliceStable(added, func(i, j int) bool { return uint(added[i].field) < uint(added[j].field) })
	}

	load := &pr.plan.load
	load.Table = s.Table
	load.Table.Columns = make([]TableColumn, 0, len(columns))
	for i := range columns {
		column := &columns[i]
		byName := column.field != noField && column.From == "" && s.picks == nil
		if s.FromHeader && byName && column.Origin == "" && !load.Header.Positional && !load.RejectFile {
			column.Origin = load.Header.Names[column.field]
		}
		if i < existing || !column.NotStored {
			load.Table.Columns = append(load.Table.Columns, column.TableColumn)
		}
	}
	return columns
}

// newColumns returns a text column for each header that nothing takes.
func (pr *planner) newColumns(columns []plannedColumn) (added []plannedColumn) {
	taken := make(map[int]bool, len(columns))
	names := make(map[string]bool, len(columns))
	for i := range columns {
		taken[columns[i].field] = true
		names[strings.ToLower(columns[i].Name)] = true
	}
	for field, name := range pr.matcher.cleaned {
		// A header is ignored if its name is that of a column filled in another way.
		if name != "" && !taken[field] && !names[name] {
			column := TableColumn{Column: Column{Name: name, Type: String}}
			added = append(added, plannedColumn{TableColumn: column, field: field, own: noColumn})
		}
	}
	return added
}

// place decides what the load does with one column.
func (pr *planner) place(column plannedColumn) {
	pl := pr.plan
	c := &column.TableColumn
	writes := pr.writes(c)
	if c.Key && column.field != noField && pl.isAbsent(pr.absent, column.field) && !pr.needs(&column) {
		pl.generatedKeyFields = append(pl.generatedKeyFields, column.field)
		column.field = noField
	}
	switch {
	case !writes && !pr.reads(c):
		pr.leaveOut(c)
	case column.field != noField || !c.takesHeader() || column.scope != Null:
		pr.add(column, writes)
	case pr.needs(&column):
		pr.lacking = append(pr.lacking, c.header())
	case pr.filters(c):
		pr.unfiltered = append(pr.unfiltered, c.header())
	case writes:
		pl.missing = append(pl.missing, c.Name)
		if pr.requiredToCreate(c) {
			pl.neededToCreate = append(pl.neededToCreate, neededColumn{c.Name, noColumn})
		}
		if c.Transform != nil {
			watched := TableColumn{Column: Column{Name: c.Name, Type: c.Type, Transform: c.Transform}}
			pr.unstored = append(pr.unstored, plannedColumn{TableColumn: watched, field: noField, own: noColumn, headerless: true})
		}
	}
}

// leaveOut notes a column that the load may not write, although no row can be created without it.
func (pr *planner) leaveOut(column *TableColumn) {
	if pr.requiredToCreate(column) && !column.IsProvenance() {
		pr.plan.neededToCreate = append(pr.plan.neededToCreate, neededColumn{column.Name, noColumn})
	}
}

func (pr *planner) requiredToCreate(column *TableColumn) bool {
	return column.Required && !column.HasDefault && pr.plan.load.Operations.Creates()
}

// needs reports whether a file without the column's header cannot be loaded.
func (pr *planner) needs(column *plannedColumn) bool {
	p := pr.pipeline
	switch {
	case column.NotStored || pr.used[column.Name] || column.Name == pr.shape.newer || column.Name == pr.shape.operation:
		return true
	case column.Key:
		return p.Mode.Keyed() || len(p.Key) > 0 || p.Repeats != RepeatsLast || !column.HasDefault
	case !pr.writes(&column.TableColumn):
		return false
	case column.From != "" && p.Mapping == nil:
		return true
	}
	return p.Mode != ByRow && pr.requiredToCreate(&column.TableColumn)
}

// add puts a column in the plan, with its header or its constant.
func (pr *planner) add(column plannedColumn, stored bool) {
	header := &pr.plan.load.Header
	switch {
	case column.field != noField:
		column.From = cmp.Or(header.Names[column.field], column.From)
	case column.scope != Null:
		column.From = ""
		column.Transform = nil
	case column.Name == string(SourceFile):
		column.Value = cmp.Or(pr.pipeline.SourceName, header.File)
	case column.Name == string(SourceTime) && !header.ModTime.IsZero():
		column.Value = string(plain.AppendTime(nil, header.ModTime)) + "Z"
	}
	isFilter := pr.filters(&column.TableColumn) || (column.NotStored && pr.pipeline.Mode == Delete)
	column.neededToDelete = pr.identifies(&column.TableColumn) || column.Name == pr.shape.operation || isFilter
	if !stored {
		column.onOffer = column.NotLoaded && !pr.used[column.Name]
		if column.looksUp() { // its type and its rules are for what would be found
			column.TableColumn = column.readAs()
			column.Type = String
			column.Validate = nil
			column.Lookup = Lookup{}
		}
		pr.unstored = append(pr.unstored, column)
		return
	}
	mayBeKept := column.KeepIfEmpty || header.JSON || column.isComputed()
	if mayBeKept && pr.requiredToCreate(&column.TableColumn) {
		pr.plan.neededToCreate = append(pr.plan.neededToCreate, neededColumn{column.Name, len(pr.stored)})
	}
	pr.stored = append(pr.stored, column)
}

func (pr *planner) findFormulaFields() {
	for _, header := range pr.shape.formulaHeaders() {
		field, err := pr.matcher.find(header)
		pr.misfit = cmp.Or(pr.misfit, err)
		if field != noField {
			pr.plan.formulaFields = append(pr.plan.formulaFields, field)
		} else if !slices.Contains(pr.lacking, header) {
			pr.lacking = append(pr.lacking, header)
		}
	}
}

// finish fills in the plan from the columns that have been placed.
func (pr *planner) finish() {
	pl := pr.plan
	load := &pl.load
	pl.columns = slices.Concat(pr.stored, pr.unstored)
	load.Columns = make([]TableColumn, len(pr.stored))
	for i := range pr.stored {
		load.Columns[i] = pr.stored[i].TableColumn
	}
	pl.addOwnCells()
	pl.findKey()
	pl.operation = pl.index(pr.shape.operation)
	pl.newer = pl.index(pr.shape.newer)
	pr.findScopeAndMark()
	pr.findOrderedRules()

	load.Inputs = pl.inputHeaders()
	pl.ignored = nil
	pl.restFields = nil
	hasRest := slices.ContainsFunc(pl.columns, func(c plannedColumn) bool { return c.Rest })
	for field, taken := range pl.takenFields() {
		switch {
		case taken:
		case hasRest:
			pl.restFields = append(pl.restFields, field)
		case load.Header.Names[field] != "":
			pl.ignored = append(pl.ignored, load.Header.Names[field])
		}
	}
}

// addOwnCells gives each computed column that has a header a second column, which reads it.
// That one has the steps and the type, and none of the limits, which are for the result.
func (pl *plan) addOwnCells() {
	for i := range pl.columns {
		computed := &pl.columns[i]
		if !computed.isComputed() || computed.field == noField {
			continue
		}
		own := plannedColumn{field: computed.field, own: noColumn, neededToDelete: computed.neededToDelete}
		own.Column = Column{
			Name:            computed.Name,
			From:            computed.From,
			Type:            computed.ownType(),
			Precision:       2 * maxDigits,
			Scale:           maxDigits,
			Transform:       computed.Transform,
			RejectOnFailure: computed.RejectOnFailure,
		}
		computed.own = len(pl.columns)
		computed.field = noField
		computed.Transform = nil
		pl.columns = append(pl.columns, own)
	}
}

// findKey leaves the load without a key if the table fills in any part of it.
func (pl *plan) findKey() {
	pl.load.Key = nil
	for _, name := range pl.load.Table.Key {
		i := indexOf(pl.load.Columns, name)
		if i < 0 {
			pl.load.Key = nil
			return
		}
		pl.load.Key = append(pl.load.Key, i)
	}
}

func (pr *planner) findScopeAndMark() {
	load := &pr.plan.load
	load.Scope = nil
	for i := range pr.stored {
		column := &pr.stored[i]
		if column.scope != Null {
			load.Scope = append(load.Scope, ColumnValue{i, column.scope})
		}
		if column.Name == pr.shape.mark && load.Sync {
			load.Mark = pr.markIn(i)
		}
	}
}

// markIn reads the values that marking writes. The shape has made sure that they fit.
func (pr *planner) markIn(column int) *Mark {
	p := pr.pipeline
	mark := &Mark{Column: column}
	mark.Absent, _ = pr.stored[column].parse(p.Mark.Absent, p.Zone)
	mark.Present, _ = pr.stored[column].parse(p.Mark.Present, p.Zone)
	mark.Writes = []ColumnValue{{column, mark.Absent}}
	for i := range pr.stored {
		if c := &pr.stored[i]; c.Write == OnChange && c.Value != "" && c.Transform == nil && !c.looksUp() {
			constant, _ := c.parse(Value(c.Value), p.Zone)
			mark.Writes = append(mark.Writes, ColumnValue{i, constant})
		}
	}
	return mark
}

// findOrderedRules sets up the rules that depend on the stored row, or on earlier rows.
func (pr *planner) findOrderedRules() {
	p := pr.pipeline
	pl := pr.plan
	load := &pl.load
	hasKey := len(load.Key) > 0
	if p.Repeats != RepeatsLast && hasKey {
		pl.taken = &takenKeys{repeats: p.Repeats, claims: make(map[string]int32)}
	}
	if p.Corrections != nil && load.RejectFile && !hasKey {
		pl.corrections = newCorrector(p.Corrections)
	}
	isOutsideKey := func(scope ColumnValue) bool { return !load.Columns[scope.Column].Key }
	load.MustResolve = pl.taken != nil || pl.newer != noColumn || (hasKey && slices.ContainsFunc(load.Scope, isOutsideKey))
	pl.guardsKept = pl.mayComputeFromKept(pr.shape.mark)
	if pl.guardsKept && CapabilitiesOf(p.Sink).Resolve {
		load.MustResolve = true
	}
}

// standBy lets a reject file pass whose header does not fit, as long as its rows are for other
// tables: one that came from a file with no header has the names of the table that refused it.
func (pr *planner) standBy(columns []plannedColumn, misfit error) {
	pl := pr.plan
	pl.rejectFile.misfit = misfit
	pl.neededToCreate = nil
	pl.missing = nil
	pr.stored = nil
	pr.unstored = nil
	for _, column := range columns {
		column.field = noField
		column.From = ""
		if pr.writes(&column.TableColumn) {
			pr.add(column, true)
		}
	}
	pr.finish()
}
