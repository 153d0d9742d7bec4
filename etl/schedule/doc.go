// Package schedule runs jobs by themselves: at set times, when their files
// have arrived, and now and then for catch-up files.
//
// A [Plan] says when, and [Plan.Due] works out its times from nothing but its arguments.
package schedule
