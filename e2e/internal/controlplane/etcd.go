package controlplane

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
)

// keyValue is both a key that etcd holds and a request for keys, as its JSON gateway writes them.
type keyValue struct {
	Key      []byte `json:"key"`
	RangeEnd []byte `json:"range_end,omitempty"`
	Value    []byte `json:"value,omitempty"`
}

// contents is everything that the API server has stored, at one revision.
type contents struct {
	revision int64
	values   map[string][]byte
}

func (cp *ControlPlane) readEtcd(ctx context.Context) (contents, error) {
	var answer struct {
		Header struct {
			Revision int64 `json:"revision,string"`
		}
		Kvs []keyValue
	}
	err := cp.callEtcd(ctx, "range", keyValue{Key: []byte("/registry/"), RangeEnd: []byte("/registry0")}, &answer)
	read := contents{revision: answer.Header.Revision, values: map[string][]byte{}}
	for _, stored := range answer.Kvs {
		read.values[string(stored.Key)] = stored.Value
	}
	return read, err
}

// writeEtcd stores a value, or for nil deletes the key.
func (cp *ControlPlane) writeEtcd(ctx context.Context, key string, value []byte) error {
	method := "put"
	if value == nil {
		method = "deleterange"
	}
	return cp.callEtcd(ctx, method, keyValue{Key: []byte(key), Value: value}, &struct{}{})
}

// StoreInEtcd writes values under their keys, which is many times faster than creating the objects.
func (cp *ControlPlane) StoreInEtcd(ctx context.Context, values map[string][]byte) error {
	const mostPerTransaction = 128
	type operation struct {
		Put keyValue `json:"request_put"`
	}
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(values)), mostPerTransaction) {
		var puts []operation
		for _, key := range keys {
			puts = append(puts, operation{keyValue{Key: []byte(key), Value: values[key]}})
		}
		if err := cp.callEtcd(ctx, "txn", map[string][]operation{"success": puts}, &struct{}{}); err != nil {
			return err
		}
	}
	return nil
}

func (cp *ControlPlane) callEtcd(ctx context.Context, method string, arguments, answer any) error {
	body, err := json.Marshal(arguments)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, cp.etcdURL+"/v3/kv/"+method, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("etcd answers %s with %s: %s", method, response.Status, text)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}
