package sinktest

import (
	"github.com/flatfeed/flatfeed/etl"
)

// feedChecks are those of the optional features: snapshots, files of changes, tenants and look-ups.
func feedChecks() []check {
	var (
		tenant    = etl.Column{Name: scopeColumn, Type: etl.String}
		tenantKey = etl.Column{Name: scopeColumn, Type: etl.String, Key: true}
		version   = etl.Column{Name: newerColumn, Type: etl.Integer}
		looked    = etl.Column{Name: lookupColumn, Type: etl.Integer}
		active    = etl.Column{Name: "active", Type: etl.Boolean}
		gone      = etl.Column{Name: "gone", Type: etl.DateTime}
		left      = etl.Column{Name: "left", Type: etl.String, Key: true}
		right     = etl.Column{Name: "right", Type: etl.String, Key: true}

		byFlag = &etl.Marking{Column: active.Name, Absent: "false", Present: "true"}
		byTime = &etl.Marking{Column: gone.Name, Absent: fileTime}

		syncs   = []etl.Mode{etl.Sync, etl.Sync, etl.Sync, etl.Sync}
		byRows  = []etl.Mode{etl.ByRow, etl.ByRow, etl.ByRow}
		changes = []etl.Mode{etl.CreateOrUpdate, etl.ByRow, etl.UpdateOnly, etl.Delete, etl.ByRow, etl.CreateOrUpdate}
		updates = []etl.Mode{etl.CreateOrUpdate, etl.UpdateOnly, etl.Delete, etl.CreateOnly, etl.CreateOrUpdate}

		writes = map[string]etl.When{tag.Name: etl.OnCreate, version.Name: etl.OnChange}
	)
	columns := func(all ...etl.Column) []etl.Column { return all }
	needs := func(all ...Feature) []Feature { return all }
	return []check{
		{"sync", needs(Keys, Sync), columns(id, tag, amount), modes(load{}, syncs...)},
		{"sync by a composite key", needs(Keys, Sync), columns(left, right, amount), modes(load{}, syncs...)},
		{"sync of only rejects", needs(Keys, Sync), columns(id, amount), syncRejects},
		{"sync with constraints", needs(Keys, Sync, Unique, MaxRows), columns(id, unique, amount), modes(load{maxRows: keys / 2}, syncs...)},
		{"sync of parents", needs(Keys, Sync, References, Rollback), columns(id, parent), syncParents},
		{"sync by a flag", needs(Keys, Sync), columns(id, amount, active), marked(byFlag)},
		{"sync by a time", needs(Keys, Sync), columns(id, amount, gone), marked(byTime)},
		{"sync with skipped rows", needs(Keys, Sync, Resolve), columns(id, version, amount), modes(load{newer: true, repeats: etl.RepeatsFirst}, syncs...)},
		{"marks with skipped rows", needs(Keys, Sync, Resolve), columns(id, version, amount, active), modes(load{newer: true, mark: byFlag}, syncs...)},
		{"rollback of a sync", needs(Keys, Sync, Rollback), columns(id, amount), aborted(etl.Sync, etl.Sync)},

		{"scope", needs(Keys, Scope), columns(id, tenant, amount), tenants(load{}, updates...)},
		{"scope in the key", needs(Keys, Scope), columns(id, tenantKey, amount), tenants(load{}, updates...)},
		{"sync in a scope", needs(Keys, Scope, Sync), columns(id, tenant, amount), tenants(load{}, syncs[:2]...)},
		{"marks in a scope", needs(Keys, Scope, Sync), columns(id, tenantKey, amount, active), tenants(load{mark: byFlag}, syncs[:3]...)},
		{"replace in a scope", needs(Keys, Scope, Replace), columns(id, tenantKey, tag), tenants(load{}, etl.Replace, etl.Replace)},
		{"replace in a scope with no key", needs(Keyless, Scope, Replace), columns(number, tenant), tenants(load{}, etl.Append, etl.Replace)},
		{"replace file in a scope", needs(Keys, Scope, ReplaceFile), columns(id, tenantKey), tenants(load{file: "a.csv"}, etl.ReplaceFile, etl.ReplaceFile)},
		{"row limit in a scope", needs(Keys, Scope, MaxRows), columns(id, tenantKey, amount), tenants(load{maxRows: keys / 2}, updates...)},

		{"by row", needs(Keys, Resolve), columns(id, tag, amount), modes(load{}, byRows...)},
		{"by row with kept columns", needs(Keys, Resolve), columns(id, tag, amount), modes(load{keepIfEmpty: []string{tag.Name}}, byRows...)},
		{"by row with constraints", needs(Keys, Resolve, Unique, References, MaxRows), columns(id, unique, parent), modes(load{maxRows: keys / 4}, byRows...)},
		{"by row in a scope", needs(Keys, Resolve, Scope), columns(id, tenant, version), tenants(load{newer: true}, byRows[:2]...)},
		{"newer", needs(Keys, Resolve), columns(id, version, amount), modes(load{newer: true}, changes...)},
		{"first of a repeated key", needs(Keys, Resolve), columns(id, amount), modes(load{repeats: etl.RepeatsFirst}, changes...)},
		{"repeated keys rejected", needs(Keys, Resolve), columns(id, amount), modes(load{repeats: etl.RepeatsReject}, changes...)},
		{"repeats after a refusal", needs(Keys, Resolve, Unique), columns(id, unique, version), modes(load{repeats: etl.RepeatsFirst, newer: true}, changes...)},
		{"written on create and on change", needs(Keys, Resolve), columns(id, tag, amount, version), modes(load{write: writes}, changes...)},

		{"empty text", needs(Keyless, EmptyText), columns(number, tag), emptyTexts(etl.Append, etl.Append)},
		{"empty text is not NULL", needs(Keys, EmptyText), columns(id, tag), emptyTexts(etl.CreateOrUpdate, etl.CreateOrUpdate, etl.UpdateOnly, etl.UpdateOnly)},
		{"empty text in a key", needs(Keys, EmptyText), columns(left, right, amount), modes(load{emptyText: []string{left.Name, right.Name}}, updates...)},

		{"look-ups", needs(Keys, Unique, Lookups), columns(id, unique, looked), modes(load{lookUp: true}, etl.CreateOnly, etl.CreateOnly, etl.CreateOrUpdate, etl.UpdateOnly)},
		{"look-ups among changes", needs(Keys, Unique, Lookups, Resolve), columns(id, unique, looked), modes(load{lookUp: true}, etl.CreateOnly, etl.ByRow, etl.ByRow)},
		{"look-ups in a sync", needs(Keys, Unique, Lookups, Sync), columns(id, unique, looked), modes(load{lookUp: true}, syncs[:3]...)},
		{"look-ups in a scope", needs(Keys, Unique, Lookups, Scope), columns(id, tenantKey, unique, looked), tenants(load{lookUp: true}, etl.CreateOnly, etl.CreateOnly)},

		{"dry run", needs(Keyless, DryRun), columns(number, tag), dryRuns(etl.Append, etl.Append)},
		{"dry run by key", needs(Keys, DryRun), columns(id, tag), dryRuns(updates...)},
		{"dry run of clearing", needs(Keys, DryRun, Replace), columns(id, tag), dryRuns(etl.Replace, etl.Replace)},
		{"dry run of a sync", needs(Keys, DryRun, Sync), columns(id, amount), dryRuns(etl.Sync, etl.Sync)},
	}
}

// syncRejects has batches in which no row is valid. Their keys are in the file all the same.
func syncRejects(s *session) {
	s.commit(s.file(etl.Sync))
	l := s.file(etl.Sync)
	for _, cells := range l.rows[1:] {
		cells[1] = notNumber
	}
	l.rows[0][1] = "1"
	s.commit(l)
	s.commit(l)
}

// syncParents may remove a parent with its children, but not without them.
func syncParents(s *session) {
	sync := func(rows ...[]string) { s.commit(load{mode: etl.Sync, header: []string{"id", "parent"}, rows: rows}) }
	sync([]string{"1", ""}, []string{"2", "1"}, []string{"3", "2"}, []string{"4", "4"}, []string{"5", "1"})
	sync([]string{"1", ""}, []string{"3", "2"}, []string{"6", ""})
	sync([]string{"1", ""}, []string{"5", "1"})
	sync([]string{"5", ""})
}

// marked starts with rows that no sync has written, which have NULL in the mark's column.
func marked(mark *etl.Marking) func(*session) {
	return func(s *session) {
		s.commit(s.file(etl.CreateOnly, "id", "amount"))
		modes(load{mark: mark}, etl.Sync, etl.Sync, etl.Sync)(s)
	}
}

// tenants loads each mode for two tenants, whose names a careless comparison would confuse.
func tenants(settings load, each ...etl.Mode) func(*session) {
	return func(s *session) {
		for _, mode := range each {
			for _, tenant := range []etl.Value{"it's_", "IT'S%"} {
				l := settings
				l.scope = tenant
				modes(l, mode)(s)
			}
		}
	}
}

// emptyTexts loads empty cells as the empty text and as NULL, by turns.
func emptyTexts(each ...etl.Mode) func(*session) {
	return func(s *session) {
		for i, mode := range each {
			l := s.makeUp(load{mode: mode, emptyText: []string{tag.Name}})
			if i%2 == 1 {
				l.emptyText = nil
			}
			s.commit(l)
		}
	}
}

// dryRuns tries each file but the first before it loads it.
func dryRuns(each ...etl.Mode) func(*session) {
	return func(s *session) {
		for i, mode := range each {
			l := s.file(mode)
			if i > 0 {
				dry := l
				dry.dryRun = true
				s.commit(dry)
			}
			s.commit(l)
		}
	}
}
