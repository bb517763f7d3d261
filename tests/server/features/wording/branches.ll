; RUN: opt -passes=simplifycfg -S %s
target triple = "x86_64-unknown-linux-gnu"

define i32 @scale(i32 %x, i32 %limit, i32 %gain) {
entry:
  %over = icmp sgt i32 %x, %limit
  br i1 %over, label %then, label %done

then:
  %excess = sub i32 %x, %limit
  %wide = mul i32 %excess, %gain
  %rounded = add i32 %wide, 128
  %narrow = ashr i32 %rounded, 8
  %scaled = add i32 %narrow, %limit
  br label %done

done:
  %result = phi i32 [ %scaled, %then ], [ %x, %entry ]
  ret i32 %result
}

define i32 @fetch(i1 %wanted, ptr %p) {
entry:
  br i1 %wanted, label %then, label %done

then:
  %value = load i32, ptr %p
  br label %done

done:
  %result = phi i32 [ %value, %then ], [ 0, %entry ]
  ret i32 %result
}

define i32 @bump(i1 %wanted, i32 %x, i32 %y) {
entry:
  br i1 %wanted, label %then, label %done

then:
  %next = add i32 %x, 1
  br label %done

done:
  %result = phi i32 [ %next, %then ], [ %y, %entry ]
  ret i32 %result
}
