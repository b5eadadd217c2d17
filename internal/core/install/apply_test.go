package install

import "testing"

func TestHolds(t *testing.T) {
	for _, tc := range []struct {
		live, wanted string
		want         bool
	}{
		{"{a: x, added: z}", "{a: x}", true},
		{"{a: [{b: x, added: z}]}", "{a: [{b: x, c: '', d: false, e: 0, f: {}, g: [], h: null}]}", true},
		{"{kind: Secret, data: {a: eA==}}", "{kind: Secret, stringData: {a: x}}", true},
		{"{kind: Secret, data: {a: eA==}}", "{kind: Secret, stringData: {a: z}}", false},
		{"{a: true}", "{a: false}", false},
		{"{a: [x]}", "{a: [x, z]}", false},
		{"{a: [x]}", "{a: x}", false},
		{"{b: x}", "{a: {b: x}}", false},
	} {
		objects, err := Decode([]byte(tc.live + "\n---\n" + tc.wanted))
		if err != nil || hasFields(objects[0], objects[1]) != tc.want {
			t.Errorf("%s holds %s: want %t; %v", tc.live, tc.wanted, tc.want, err)
		}
	}
}
