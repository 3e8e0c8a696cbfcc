package configs

import (
	"strings"
	"testing"
	"time"
)

func TestNightSettings(t *testing.T) {
	c := mustLoad(t, least+"retention: 7 days\nnightly: {trials: 9}\ndaemon: {schedule: 30 2 13 * FRI, time_zone: Asia/Tokyo, listen: 9000}\n")
	equal(t, c.Retention, 7*24*time.Hour)
	equal(t, c.Nightly.Trials, 9)
	equal(t, c.Daemon.Listen, "127.0.0.1:9000")
	// Either kind of day will do, and the 8th is a Friday.
	equal(t, c.Daemon.Next(time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC)).Format(time.RFC3339), "2027-01-08T02:30:00+09:00")
	equal(t, mustLoad(t, least+"retention: forever\n").Retention, 0)

	for text, want := range map[string]string{
		"retention: 30":                          "such as 30d",
		"retention: 0d":                          "such as 30d",
		"nightly: {trials: 0}":                   "from 1 to 1000",
		"daemon: {schedule: nightly}":            "no cron line",
		"daemon: {schedule: 0 0 3 * * *}":        "no cron line",
		"daemon: {schedule: 0 3 30 2 *}":         "never comes",
		"daemon: {schedule: TZ=UTC 0 3 * * *}":   "daemon.time_zone",
		"daemon: {time_zone: Berlin}":            "Europe/Berlin",
		"daemon: {listen: 'http://localhost:1'}": "a port",
	} {
		if _, err := load(t, least+text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), ":4") {
			t.Errorf("%s: got %v, want line 4 and %q", text, err, want)
		}
	}
}
