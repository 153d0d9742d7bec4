// Package schedule runs jobs by themselves: at set times, when their files
// have arrived, and now and then for catch-up files.
//
// A [Plan] says when, and [Plan.Due] works out its times from nothing but its
// arguments. A [Runner] follows the plans of any number of jobs in one process.
// What has to outlive it is kept in each job's destination, so several
// processes can run the same jobs, and any of them can be killed at any moment.
package schedule
