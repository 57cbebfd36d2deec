package cmd

import (
	"errors"
	"fmt"

	"github.com/verbatim/verbatim/internal/job"
)

// failures reports the records that failed.
type failures struct {
	con      *console
	single   bool // the run has one prompt, whose failure is the run's
	inOutput bool // the output holds each error too
	shown    int
	last     error
}

func (f *failures) add(outcome job.Outcome) {
	const shownBesideOutput = 10
	f.last = outcome.Err
	if f.single || f.inOutput && (f.con.quiet || f.shown >= shownBesideOutput) {
		return
	}
	f.shown++
	place := ""
	if outcome.Line > 0 {
		place = fmt.Sprintf(" at line %d", outcome.Line)
	}
	f.con.say("%s%s failed: %v", recordName(outcome.Index, outcome.ID), place, outcome.Err)
}

func (f *failures) verdict(tally job.Tally) error {
	switch {
	case tally.Failed == 0:
		return nil
	case f.single && f.last != nil:
		return asFlagError(f.last)
	case f.single:
		return errors.New("the prompt failed in the run that this one resumes; the output has the error")
	}
	return exitError{exitRecordsFailed, fmt.Errorf("%d of %s failed", tally.Failed, count(tally.Records, "record"))}
}

func recordName(index int, id string) string {
	if id == fmt.Sprint(index) {
		return "record " + id
	}
	return fmt.Sprintf("record %d (id %.60q)", index, id)
}
