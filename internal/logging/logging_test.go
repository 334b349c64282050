package logging

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mars/internal/home"
	"mars/internal/testenv"
)

func TestALongRunKeepsOnlyTheLastDays(t *testing.T) {
	h := home.Home{Dir: t.TempDir()}
	testenv.Write(t, h.Logs(), map[string]string{"mars-1999-01-01.log": "old", "notes.log": "not ours"})
	synctest.Test(t, func(t *testing.T) { // its clock starts on 2000-01-01
		log, file, err := Open(Options{Level: "info", Dir: h.Logs(), Keep: 36 * time.Hour}, nil)
		testenv.Must(t, err)
		for day := 1; day <= 5; day++ {
			log.Info().Int("day", day).Send()
			time.Sleep(24 * time.Hour)
		}
		testenv.Must(t, file.Close())
	})
	files := testenv.Snapshot(t, h.Logs())
	want := []string{"mars-2000-01-03.log", "mars-2000-01-04.log", "mars-2000-01-05.log", "notes.log"}
	if got := slices.Sorted(maps.Keys(files)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if last := files["mars-2000-01-05.log"]; strings.Count(last, "\n") != 1 || !strings.Contains(last, `"day":5`) {
		t.Errorf("the last day's file holds %q", last)
	}
}
