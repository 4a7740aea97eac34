//! Under `minsize` llc outlines repeated code, which a base that lives through it would hinder.

use consthoist::{Options, hoist_text};

fn bases(attributes: &str, blocks: usize) -> usize {
    let block = |n: usize| {
        let (join, field) = (n + 1, "ptr getelementptr (i8, ptr @state, i32");
        format!(
            "b{n}:
  %x{n} = load volatile i32, ptr %p
  %y{n} = mul i32 %x{n}, %x{n}
  %z{n} = xor i32 %y{n}, %x{n}
  %c{n} = icmp eq i32 %z{n}, 0
  br i1 %c{n}, label %t{n}, label %b{join}
t{n}:
  store volatile i32 %z{n}, {field} {})
  br label %b{join}
",
            4 * (n % 8)
        )
    };
    let text = format!(
        r#"target triple = "thumbv7m-none-eabi"
@state = external global [8 x i32]
define void @f(ptr %p) {attributes} {{
{}b{blocks}:
  ret void
}}"#,
        (0..blocks).map(block).collect::<String>()
    );
    hoist_text(text, &Options::default()).unwrap().1.bases
}

#[test]
fn no_symbol_lives_through_a_long_function_that_will_be_outlined() {
    assert_eq!(bases("optsize", 400), 1);
    assert_eq!(bases("optsize minsize", 20), 1);
    assert_eq!(bases("optsize minsize", 400), 0);
}
