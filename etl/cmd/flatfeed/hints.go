package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/flatfeed/flatfeed/etl"
	"github.com/flatfeed/flatfeed/etl/job"
)

// A flagFinder returns the flags of a command that stand for a setting, or "". The library's
// errors name settings and never flags, so the command adds those to what it prints.
type flagFinder func(setting string) string

// hintError adds to an error the flag that would mend it.
func (find flagFinder) hintError(err error) error {
	var setting string
	if cause, ok := errors.AsType[*etl.SettingError](err); ok {
		setting = cause.Setting
	}
	if setting == "" || find(setting) == "" {
		return err
	}
	return fmt.Errorf("%w (use %s)", err, find(setting))
}

// flag returns the flag that would mend a failure, with its value if that is known.
func (find flagFinder) flag(failure job.Failure, date string) string {
	if failure.Setting == "" {
		return ""
	}
	flag := find(failure.Setting)
	if flag == "--date" && date != "" {
		return flag + " " + date
	}
	return flag
}

// hintRecord returns a copy of a record whose errors end with the flag that would mend them.
func (find flagFinder) hintRecord(record job.Record) job.Record {
	hint := func(failure *job.Failure, date string) {
		if flag := find.flag(*failure, date); flag != "" {
			failure.Error += " (use " + flag + ")"
		}
	}
	hint(&record.Failure, "")
	record.Files = slices.Clone(record.Files)
	for i := range record.Files {
		file := &record.Files[i]
		hint(&file.Failure, file.Date)
		file.Loads = slices.Clone(file.Loads)
		for j := range file.Loads {
			hint(&file.Loads[j].Failure, file.Date)
		}
	}
	return record
}
