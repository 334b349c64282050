package record

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func TestGuardedWork(t *testing.T) {
	// Each case is a function, and the lines of its body that run only once, counted from 1.
	for text, want := range map[string]string{
		"def f():\n global x\n if not x:\n  x = load()\n use(x)":                          "2-3",
		"def f():\n global x\n if x is None: x = load()\n use(x)":                         "2-2",
		"def f(self):\n if self._x is None:\n  self._x = load()\n  check()\n use()":       "1-3",
		"def f(self):\n if self._x is None:\n  self.fill()\n use()":                       "1-2",
		"def f(self):\n if self.ready:\n  return\n self.ready = True\n load()":            "1-4",
		"def f(cls):\n if not hasattr(cls, '_x'):\n  cls._x = load()":                     "1-2",
		"def f(k):\n if k not in TABLE:\n  TABLE[k] = load(k)":                            "1-2",
		"def f(k):\n try:\n  return TABLE[k]\n except KeyError:\n  v = TABLE[k] = load()": "2-4",
		"def f(k):\n try:\n  v = TABLE[k]\n except KeyError:\n  TABLE[k] = load()\n g()":  "2-4",
		"def f(k):\n v = TABLE.get(k)\n if v is None:\n  TABLE.setdefault(k, load())":     "1-3",
		"def f():\n v = cache.get('k')\n if v is None:\n  cache.set('k', load())":         "1-3",
		"def f(self):\n if not self.used:\n  warn()\n self.used = True\n serve()":         "",
		"def f(self):\n if self.state == 'up':\n  self.state = 'down'":                    "",
		"def f(request):\n if 'k' not in request.session:\n  request.session['k'] = 1":    "",
		"def f(k):\n seen = {}\n if k not in seen:\n  seen[k] = 1":                        "",
		"def f():\n if not debug:\n  run(debug=1)":                                        "",
	} {
		lines, got := strings.Split(text, "\n"), ""
		f := pythonFunction{header: lines[:1], body: lines[1:]}
		if first, last, found := f.guardedWork(map[string][]string{"fill": {"self._x"}}); found {
			got = fmt.Sprintf("%d-%d", first+1, last+1)
		}
		if got != want {
			t.Errorf("got %q, want %q for\n%s", got, want, text)
		}
	}
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	encode := func(rec Recording) []byte {
		packed, err := rec.Encode()
		testenv.Must(t, err)
		return packed
	}
	good := encode(Recording{Version: formatVersion, Sets: []testSet{nil}})
	if _, err := Decode(bytes.NewReader(good)); err != nil {
		t.Fatal(err)
	}
	for want, packed := range map[string][]byte{
		"not a file that":  []byte("{}"),
		"cut short":        good[:len(good)-4],
		"another version":  encode(Recording{Version: formatVersion + 1}),
		"not that of a re": encode(Recording{Version: formatVersion, Sets: []testSet{nil}, Files: map[string]*File{"a": {Readers: 1}}}),
	} {
		if _, err := Decode(bytes.NewReader(packed)); !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
