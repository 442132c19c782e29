package index

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
)

// maxMappings keeps a large organisation's packs under the system's limit on mappings.
const maxMappings = 256

// pack is a row of the packs table. Sizes are in 32-bit words. Each record has
// a slot, and dead has a bit for each slot whose record was removed.
type pack struct {
	id, repository                    int64
	kind                              string
	dimensions, size, slots, deadSize int
	dead                              []byte
}

func (p *pack) isDead(slot int) bool {
	return slot/8 < len(p.dead) && p.dead[slot/8]&(1<<(slot%8)) != 0
}

func (p *pack) kill(slot, size int) {
	p.dead = append(p.dead, make([]byte, max(0, slot/8+1-len(p.dead)))...)
	p.dead[slot/8] |= 1 << (slot % 8)
	p.deadSize += size
}

func (s *Store) readPacks(ctx context.Context, db querier, repositories []int64) ([]*pack, error) {
	var packs []*pack
	var p pack
	err := each(ctx, db, `SELECT id, repository, kind, dimensions, size, slots, dead_size, dead FROM packs
		WHERE embedder = ? AND repository IN (SELECT value FROM json_each(?)) ORDER BY id`,
		[]any{s.embedder, jsonList(repositories)},
		[]any{&p.id, &p.repository, &p.kind, &p.dimensions, &p.size, &p.slots, &p.deadSize, &p.dead},
		func() error {
			packs = append(packs, new(p))
			return nil
		})
	return packs, err
}

// packFiles writes packs and keeps recently read ones mapped.
type packFiles struct {
	folder string
	mu     sync.Mutex
	mapped map[int64]*mapping
}

// mapping is a pack in memory. It is unmapped once it is unreachable, so a
// reader must keep it alive while it uses words.
type mapping struct{ words []uint32 }

func newPackFiles(folder string) *packFiles {
	return &packFiles{folder: folder, mapped: map[int64]*mapping{}}
}

func (f *packFiles) path(id int64) string { return filepath.Join(f.folder, strconv.FormatInt(id, 10)) }

// write puts words at the pack's committed end, over whatever a failed writer left there.
func (f *packFiles) write(p *pack, words []uint32) error {
	file, err := os.OpenFile(f.path(p.id), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(cast[byte](words), int64(p.size)*4)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	isNew := p.size == 0
	p.size += len(words)
	if isNew {
		return syncFolder(f.folder)
	}
	return nil
}

func syncFolder(name string) error {
	folder, err := os.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// read gives visit the committed words of each pack, which are valid until it returns.
func (f *packFiles) read(packs []*pack, visit func(words [][]uint32) error) (err error) {
	mappings, words := make([]*mapping, len(packs)), make([][]uint32, len(packs))
	for i, p := range packs {
		mappings[i], err = f.open(p)
		if err != nil {
			return err
		}
		words[i] = mappings[i].words[:p.size:p.size]
	}
	// A damaged pack causes an index out of range or a memory fault. Turn both
	// into an error.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = f.damaged(cause)
		}
		runtime.KeepAlive(mappings)
	}()
	return visit(words)
}

func (f *packFiles) damaged(cause any) error {
	return fmt.Errorf("the index is damaged (%v): delete %s and index again", cause, filepath.Dir(f.folder))
}

func (f *packFiles) open(p *pack) (*mapping, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if m := f.mapped[p.id]; m != nil && len(m.words) >= p.size {
		return m, nil
	}
	file, err := os.Open(f.path(p.id))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, f.damaged(err)
	}
	if info.Size() < int64(p.size)*4 {
		return nil, f.damaged("a pack is cut short")
	}
	bytes, err := syscall.Mmap(int(file.Fd()), 0, p.size*4, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", file.Name(), err)
	}
	m := &mapping{cast[uint32](bytes)}
	runtime.AddCleanup(m, func(bytes []byte) { _ = syscall.Munmap(bytes) }, bytes)
	if len(f.mapped) >= maxMappings {
		clear(f.mapped)
	}
	f.mapped[p.id] = m
	return m, nil
}

// keepOnly deletes the pack files that are not in kept.
func (f *packFiles) keepOnly(kept map[int64]bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	entries, err := os.ReadDir(f.folder)
	for _, entry := range entries {
		id, parseErr := strconv.ParseInt(entry.Name(), 10, 64)
		if parseErr != nil {
			continue
		}
		if !kept[id] {
			delete(f.mapped, id)
			err = errors.Join(err, os.Remove(f.path(id)))
		}
	}
	return err
}
