package protocol

import (
	"errors"
	"testing"
)

func TestAStoredMessageOfTheFirstReleaseIsReadButItsWorkersAreRefused(t *testing.T) {
	old := []byte(`{"v":1,"body":{"lease":{"job":"j","token":"t"},"outcome":"succeeded","result":{"counters":{"n":1}}}}`)
	report, err := DecodeStored[Report](old)
	if err != nil || report.End != AttemptSucceeded || report.Result.Counters["n"] != 1 {
		t.Errorf("got %+v and the error %v", report, err)
	}
	_, err = Decode[Report](old)
	if version, ok := errors.AsType[*VersionError](err); !ok || version.Got != 1 {
		t.Errorf("got %v, want a refusal of version 1", err)
	}
}

// FuzzDecode checks that any message is either refused, or means the same after it is written and read again.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"v":1,"body":{"job":{"id":"a","kind":"index","index":{},"repo":{"id":"r","host":"h"},"execution_profile":"observer"}}}`))
	f.Add([]byte(`{"v":2,"body":{"job":{"id":"a","kind":"role","role":{"name":"qa"},"repo":{"id":"r","host":"h"},"execution_profile":"host"}}}`))
	f.Add([]byte(`{"v":2,"body":{"job":{"id":"a.>","kind":"role","role":null}}}`))
	f.Add([]byte(`{"v":99,"body":[]}`))
	f.Add([]byte(`{"v":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := DecodeStored[Assignment](data)
		if err != nil || first.Job.Validate() != nil {
			return
		}
		written, err := Encode(first)
		if err != nil {
			t.Fatal(err)
		}
		second, err := Decode[Assignment](written)
		if err != nil || second.Job.Validate() != nil || second.Job.Route("w") != first.Job.Route("w") || second.Lease() != first.Lease() {
			t.Fatalf("%s was read as %+v, with the error %v", written, second, err)
		}
	})
}
