package configs

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small images have no zone files

	cron "github.com/netresearch/go-cron"

	"github.com/promptopt/promptopt/internal/yamlfile"
)

// Daemon holds when nights start, and where the daemon listens.
type Daemon struct {
	// Schedule is a cron line, read in TimeZone.
	Schedule, TimeZone string
	Listen             string
}

// Next returns the first start after a time. Load has checked that there is one.
func (d Daemon) Next(after time.Time) time.Time {
	location, zoneErr := time.LoadLocation(d.TimeZone)
	schedule, err := parseSchedule(d.Schedule)
	if err != nil || zoneErr != nil {
		return time.Time{}
	}
	return schedule.Next(after.In(location))
}

// parseSchedule reads the two kinds of day as cron itself does: either will do.
func parseSchedule(line string) (cron.Schedule, error) {
	return cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom).Parse(line)
}

func readDaemon(c *Config, l *layers) error {
	d := &c.Daemon
	f, err := l.section("daemon", "schedule", "time_zone", "listen")
	if err := cmp.Or(err, name(f["schedule"], &d.Schedule), name(f["time_zone"], &d.TimeZone), address(f["listen"], &d.Listen)); err != nil {
		return err
	}
	if _, err := time.LoadLocation(d.TimeZone); err != nil {
		return f["time_zone"].Want("a zone such as UTC or Europe/Berlin")
	}
	switch _, err := parseSchedule(d.Schedule); {
	case strings.Contains(d.Schedule, "TZ="):
		return f["schedule"].Errorf("the zone goes in daemon.time_zone")
	case err != nil:
		return f["schedule"].Errorf(`daemon.schedule is no cron line such as "0 3 * * *" (minute, hour, day, month, weekday): %v`, err)
	case d.Next(time.Now()).IsZero():
		return f["schedule"].Errorf("daemon.schedule names a day that never comes")
	}
	return nil
}

// address reads host:port. Without a host it is loopback, so that nothing is
// exposed unless that is spelled out.
func address(n yamlfile.Node, dst *string) error {
	if err := name(n, dst); err != nil {
		return err
	}
	if !strings.Contains(*dst, ":") {
		*dst = ":" + *dst
	}
	host, port, err := net.SplitHostPort(*dst)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return n.Want("a port, or an address such as 127.0.0.1:8642")
	}
	*dst = net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
	return nil
}
