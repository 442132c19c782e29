package answers
import ("testing";"os";"encoding/json";"path")
func dump(b *testing.B, r replay){ var o []any
 for i,cs:=range r.candidates{ var l []any; for _,c:=range cs{ l=append(l,[]any{c.Similarity,c.Wording,r.group[c.Number-1]==r.group[i],c.Title,c.Shared})}; o=append(o,[]any{r.duplicate[i],l})}
 d,_:=json.Marshal(o); os.WriteFile("/tmp/responder/dump-"+path.Base(b.Name())+".json",d,0o600)}
