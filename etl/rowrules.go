package etl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/flatfeed/flatfeed/reject"
)

// rowRules are what a worker applies to whole rows, once they have their values.
type rowRules struct {
	operations       map[Value]Operation
	unknownOperation *reject.Violation
	skips            []rowFunc
	checks           []boundCheck
}

// A boundCheck is a [Check] that is ready for one goroutine.
type boundCheck struct {
	call   func(Row) (Value, error)
	column int
	warns  bool
	// why is nil where the function's error says it.
	why *reject.Violation
	// isRule says that an error means that the check could not be worked out.
	isRule bool
}

func (p *Pipeline) newRowRules(pl *plan, funcs rowFuncs) rowRules {
	rules := rowRules{skips: funcs.skips}
	if pl.operation != noColumn {
		rules.unknownOperation = unknownOperation(slices.Sorted(maps.Keys(p.Operation.Values)))
		rules.operations = make(map[Value]Operation, len(p.Operation.Values))
		for text, mode := range p.Operation.Values {
			if v, err := pl.columns[pl.operation].parse(Value(text), p.Zone); err == nil {
				rules.operations[v] = mode.operation()
			}
		}
	}
	for i, check := range p.Checks {
		bound := boundCheck{call: funcs.checks[i].call, column: findColumn(pl.columns, check.Column), warns: check.Warn, isRule: check.Rule != nil}
		if bound.column == noColumn || pl.columns[bound.column].headerless {
			bound.column = wholeRow
		}
		if message := check.message(); message != "" {
			bound.why = &reject.Violation{Rule: "check", Message: message}
		}
		rules.checks = append(rules.checks, bound)
	}
	return rules
}

func (c Check) message() string {
	if rule, ok := c.Rule.(fmt.Stringer); ok {
		return cmp.Or(c.Message, "expected "+rule.String())
	}
	if c.Rule != nil {
		return cmp.Or(c.Message, "fails a check")
	}
	return c.Message
}

// readOperations gives each row of a file of changes its operation.
func (w *worker) readOperations() {
	column := w.plan.operation
	if column == noColumn {
		return
	}
	for _, row := range w.rows {
		v := w.batch.valuesOf(row)[column]
		operation, known := w.rules.operations[Value(v.Text())]
		if !known && v != faulty {
			w.invalid(row, column, reject.Convert, w.rules.unknownOperation)
		}
		w.batch.operations[row] = operation
	}
}

// skip drops the rows for which Skip or SkipIf holds.
func (w *worker) skip() {
	w.skipping = true
	defer func() { w.skipping = false }()
	for _, skip := range w.rules.skips {
		w.needAll(skip.columns)
		// A Go function may yet have a column made for all of w.rows, so those that stay are listed apart.
		staying := w.spareRows[:0]
		for _, row := range w.rows {
			v, decided, err := w.ask(row, skip.call)
			switch {
			case !decided:
			case err != nil:
				w.invalid(row, wholeRow, reject.FilterRow, violationOf(fmt.Errorf("skip_if: %w", err)))
			case v.Bool():
				w.batch.outcomes[row] = dropped
				continue
			}
			staying = append(staying, row)
		}
		w.spareRows = w.rows
		w.rows = staying
	}
}

// check runs the checks. Those of a file of changes are not for its rows that delete.
func (w *worker) check() {
	byRow := w.plan.operation != noColumn
	for i := range w.rules.checks {
		check := &w.rules.checks[i]
		for _, row := range w.rows {
			if byRow && !w.batch.operations[row].writes() {
				continue
			}
			v, decided, err := w.ask(row, check.call)
			switch {
			case !decided, err == nil && v != "false":
			case err != nil && check.isRule:
				w.breaksRule(check.column, violationOf(err), false)
			case check.why != nil:
				w.breaksRule(check.column, check.why, check.warns || IsWarning(err))
			default:
				w.breaksRule(check.column, violationOf(err), check.warns || IsWarning(err))
			}
		}
	}
}

// ask calls Skip or a check for a row. Its answer is not decided if it has read a cell at fault, or has failed the load.
func (w *worker) ask(row int, call func(Row) (Value, error)) (answer Value, decided bool, err error) {
	if w.err != nil {
		return Null, false, nil
	}
	w.cell.column = nil
	w.cell.row = row
	w.sawFault = false
	w.inRowFunc = true
	answer, err = call(Row{w})
	failed := err != nil && w.failsLoad(err)
	w.inRowFunc = false
	if w.sawFault {
		w.undecided = append(w.undecided, row)
	}
	return answer, !failed && !w.sawFault, err
}
