package text

import (
	"fmt"
	"strings"
	"time"
)

// Time reads a date, with or without a time of day and an offset, in any
// spelling that can mean only one thing. An empty string gives the zero time.
func Time(s string, zone *time.Location) (time.Time, error) {
	clean := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToUpper(s), ",", " ")), " ")
	if clean == "" {
		return time.Time{}, nil
	}
	if t, err := time.Parse(time.RFC3339, clean); err == nil {
		return t, nil
	}
	if rest, ok := strings.CutSuffix(clean, " UTC"); ok {
		clean = rest + "Z"
	}
	if t, ok := parse(clean, zone, "2006-1-2", "2006/1/2", "2006.1.2", "2 January 2006", "2 Jan 2006", "2-Jan-2006", "January 2 2006", "Jan 2 2006"); ok {
		return t, nil
	}
	dayFirst, isDay := parse(clean, zone, "2/1/2006", "2.1.2006", "2-1-2006")
	monthFirst, isMonth := parse(clean, zone, "1/2/2006", "1.2.2006", "1-2-2006")
	switch {
	case isDay && (!isMonth || dayFirst.Equal(monthFirst)):
		return dayFirst, nil
	case isMonth && !isDay:
		return monthFirst, nil
	case isDay:
		return time.Time{}, fmt.Errorf("the time %q could be in %s or in %s; write it like 2026-03-01 14:30", s, dayFirst.Month(), monthFirst.Month())
	}
	return time.Time{}, fmt.Errorf("the time %q can't be read; write it like 2026-03-01 14:30", Line(s, 60))
}

func parse(s string, zone *time.Location, dates ...string) (time.Time, bool) {
	for _, date := range dates {
		for _, clock := range []string{"", "T15:04", "T15:04:05", " 15:04", " 15:04:05", " 3:04 PM", " 3:04:05 PM", " 3:04PM", " 3PM", " 3 PM"} {
			for _, offset := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700"} {
				if t, err := time.ParseInLocation(date+clock+offset, s, zone); err == nil {
					return t, true
				}
			}
		}
	}
	return time.Time{}, false
}
