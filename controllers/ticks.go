package controllers

import (
	"time"

	"github.com/robfig/cron/v3"
)

const (
	everyHour = 1<<24 - 1
	// longestShift is the most by which a zone changes its clocks.
	longestShift = 2 * time.Hour
)

// tickAfter returns a schedule's next tick. Where the schedule names its hours, each time on the
// wall is one tick: the library alone skips one that summer time leaves out, and repeats one that comes twice.
func tickAfter(schedule cron.Schedule, now time.Time) time.Time {
	// The library counts an interval from now, so each edit would put the tick off.
	if every, ok := schedule.(cron.ConstantDelaySchedule); ok {
		return now.Truncate(every.Delay).Add(every.Delay)
	}
	zoned, ok := schedule.(*cron.SpecSchedule)
	if !ok || zoned.Hour&everyHour == everyHour {
		return schedule.Next(now)
	}
	steady := *zoned
	steady.Location = time.UTC
	for wall := steady.Next(wallTime(now.In(zoned.Location)).Add(-longestShift)); !wall.IsZero(); wall = steady.Next(wall) {
		tick := time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zoned.Location)
		// Date may put a time that was skipped before the change.
		tick = tick.Add(max(0, wall.Sub(wallTime(tick))))
		if tick.After(now) {
			return tick
		}
	}
	return schedule.Next(now)
}

// wallTime is what the zone's clocks show, as a time in UTC.
func wallTime(moment time.Time) time.Time {
	_, offset := moment.Zone()
	return moment.UTC().Add(time.Duration(offset) * time.Second)
}
