package index

import "context"

// copyWords bounds the memory that compaction holds at once.
const copyWords = 4 << 20

// compact replaces a pack with a new one that holds only its live records.
func (w *writer) compact(ctx context.Context, old *pack) error {
	w.dropped = true
	if _, err := w.tx.ExecContext(ctx, `DELETE FROM packs WHERE id = ?`, old.id); err != nil {
		return err
	}
	if old.deadSize == old.size {
		return nil
	}
	type place struct{ document, position, size int }
	var live []place
	var at place
	err := each(ctx, w.tx, `SELECT id, position, size FROM documents WHERE repository = ? AND pack = ? ORDER BY slot`,
		[]any{w.repository, old.id}, []any{&at.document, &at.position, &at.size}, func() error {
			live = append(live, at)
			return nil
		})
	if err != nil {
		return err
	}
	fresh, err := w.newPack(ctx, old.kind, old.dimensions)
	if err != nil {
		return err
	}
	// Use a throwaway cache of mappings. The old pack may hold uncommitted
	// words, and a cached mapping would be too long after a rollback.
	files := newPackFiles(w.packs.folder)
	return files.read([]*pack{old}, func(words [][]uint32) error {
		var pending []uint32
		for slot, at := range live {
			_, err := w.tx.ExecContext(ctx, `UPDATE documents SET pack = ?, slot = ?, position = ? WHERE id = ?`,
				fresh.id, slot, fresh.size+len(pending), at.document)
			if err != nil {
				return err
			}
			pending = append(pending, words[0][at.position:][:at.size]...)
			if len(pending) >= copyWords || slot == len(live)-1 {
				if err := files.write(fresh, pending); err != nil {
					return err
				}
				pending = pending[:0]
			}
		}
		fresh.slots = len(live)
		return w.savePack(ctx, fresh)
	})
}
