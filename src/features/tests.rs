use super::*;

#[test]
fn the_logarithm_and_the_exponential_have_five_digits() {
    for step in -600..600 {
        let value = step as f32 / 10.0;
        assert!((math::exp(value) / value.exp() - 1.0).abs() < 2e-5);
        assert!((math::ln(value.exp()) - value).abs() < 2e-5);
    }
}

#[test]
fn every_instruction_set_gives_the_same_bits() {
    let mut rng = fastrand::Rng::with_seed(0);
    let values: Vec<f32> = (0..4200).map(|_| rng.f32()).collect();
    let rows = |width| {
        Layout::Rows(Rows::Uniform {
            count: 4200 / width,
            width,
        })
    };
    for layout in [rows(7), rows(300), Layout::Images(&[5, 12, 35])] {
        for margin in [None, Some(1e-6)] {
            let (centre, gain) = (0.0, 1.0);
            let link = Link {
                centre,
                gain,
                margin,
            };
            let columns = [Column {
                values: values[..].into(),
                link,
            }];
            let count = layout.features_of_a_column();
            let weights: Vec<f32> = (0..count).map(|_| rng.f32() - 0.5).collect();
            let [widest, portable] =
                [InstructionSet::new(), InstructionSet::fallback()].map(|set| {
                    let mut sums = vec![0.0; values.len()];
                    weighted_sums(set, &columns, layout, &weights, &mut sums);
                    sums
                });
            assert_eq!(widest, portable);
        }
    }
}
