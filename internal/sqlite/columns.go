package sqlite

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// Column is both a query argument and a scan target.
type Column interface {
	driver.Valuer
	sql.Scanner
}

// JSON stores *value as JSON text.
func JSON[T any](value *T) Column { return jsonColumn[T]{value} }

type jsonColumn[T any] struct{ value *T }

func (c jsonColumn[T]) Value() (driver.Value, error) {
	data, err := json.Marshal(c.value)
	return string(data), err
}

func (c jsonColumn[T]) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("want JSON text, got %T", src)
	}
	return json.Unmarshal([]byte(text), c.value)
}

// Time stores *value as Unix milliseconds, and reads it back in UTC.
func Time(value *time.Time) Column { return timeColumn{value} }

type timeColumn struct{ value *time.Time }

func (c timeColumn) Value() (driver.Value, error) { return c.value.UnixMilli(), nil }

func (c timeColumn) Scan(src any) error {
	millis, ok := src.(int64)
	if !ok {
		return fmt.Errorf("want a time in milliseconds, got %T", src)
	}
	*c.value = time.UnixMilli(millis).UTC()
	return nil
}
