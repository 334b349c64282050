package configs

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"mars/internal/home"
)

// ParseBool reads a truth value as people write it.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

// convert is the decode hook. It reads values as people type them, and refuses what the decoder
// would otherwise take silently and wrongly, such as a duration with no unit or a fraction for a count.
func convert(from, to reflect.Type, value any) (any, error) {
	if from.Kind() == reflect.Map || from.Kind() == reflect.Slice {
		return value, nil
	}
	text := strings.TrimSpace(fmt.Sprint(value))
	switch {
	case to == reflect.TypeFor[time.Duration]():
		return ParseDuration(text)
	case to.Kind() == reflect.String && strings.HasPrefix(text, "~"):
		return home.ExpandTilde(text), nil
	case to.Kind() == reflect.Bool:
		return ParseBool(text)
	case to.Kind() == reflect.Int || to.Kind() == reflect.Int64:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%q is not a whole number", text)
		}
		return n, nil
	case to.Kind() == reflect.Slice && to.Elem().Kind() == reflect.String:
		var items []string
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	}
	return value, nil
}

// ParseDuration is time.ParseDuration with days, such as 30d.
func ParseDuration(text string) (time.Duration, error) {
	if number, ok := strings.CutSuffix(text, "d"); ok {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return time.Duration(days) * 24 * time.Hour, nil
		}
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration such as 30s, 10m or 7d", text)
	}
	return duration, nil
}
