package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"github.com/robfig/cron/v3"

	"longshore.dev/longshore/internal/fault"
)

func parseSchedule(line, zone string) (cron.Schedule, error) {
	if line == "" {
		return nil, nil
	}
	location, err := time.LoadLocation(zone)
	if err != nil || location == time.Local {
		return nil, fault.New(fault.InvalidSpec, "timeZone %q is not a known zone, such as Europe/Zagreb", zone)
	}
	// The parser panics on a TZ= of the user's that has nothing after it; behind ours it is a bad field.
	schedule, err := cron.ParseStandard("TZ=" + location.String() + " " + withSundayAsZero(line))
	if err != nil {
		return nil, fault.New(fault.InvalidSpec, "schedule %q is not a cron line such as \"30 2 * * *\": %v", line, err)
	}
	// The parser would take any shorter interval, or a negative one, for a second.
	interval, err := time.ParseDuration(strings.TrimPrefix(strings.TrimSpace(line), "@every "))
	if err == nil && interval < time.Second {
		return nil, fault.New(fault.InvalidSpec, "schedule %q needs an interval of at least a second", line)
	}
	if schedule.Next(time.Unix(0, 0)).IsZero() {
		return nil, fault.New(fault.InvalidSpec, "schedule %q names a day that never comes", line)
	}
	return schedule, nil
}

// untilSunday matches an entry of the weekday field that ends with Sunday as the seventh day: 7, 5-7, fri-sun or 1-7/2.
var untilSunday = regexp.MustCompile(
	`^(?:0*7|0*([0-7]|mon|tue|wed|thu|fri|sat)-0*7|0*([1-7]|mon|tue|wed|thu|fri|sat)-sun)(?:/0*([1-9][0-9]?))?$`)

var weekdays = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}

// withSundayAsZero spells such entries out day by day. Cron takes both 0 and 7 for Sunday, and the parser only 0.
func withSundayAsZero(line string) string {
	const sunday = 7
	fields := strings.Fields(line)
	if len(fields) != 5 {
		return strings.TrimSpace(line)
	}
	var entries []string
	for entry := range strings.SplitSeq(fields[4], ",") {
		match := untilSunday.FindStringSubmatch(strings.ToLower(entry))
		if match == nil {
			entries = append(entries, entry)
			continue
		}
		from := match[1] + match[2]
		first, err := strconv.Atoi(from)
		if from == "" {
			first = sunday
		} else if err != nil {
			first = slices.Index(weekdays, from)
		}
		step, _ := strconv.Atoi(match[3])
		for day := first; day <= sunday; day += max(step, 1) {
			entries = append(entries, strconv.Itoa(day%sunday))
		}
	}
	fields[4] = strings.Join(entries, ",")
	return strings.Join(fields, " ")
}
