//! The coefficients of the Radau IIA method with five stages, of order 9, computed to 50 digits and rounded.
//!
//! The inverse of its matrix is `T Λ T⁻¹`, with one real eigenvalue and two conjugate pairs. One of each pair is listed.

use crate::numeric::Complex;

pub(super) const STAGES: usize = 5;

/// Where in the step each stage lies: the zeros of `P₅(2x − 1) − P₄(2x − 1)`, for Legendre's polynomials.
pub(super) const C: [f64; STAGES] =
    [0.05710419611451768, 0.2768430136381238, 0.5835904323689168, 0.8602401356562195, 1.0];

pub(super) const REAL_EIGENVALUE: f64 = 6.2867047517292765;
pub(super) const COMPLEX_EIGENVALUES: [Complex; 2] =
    [Complex::new(5.70095329867179, 3.2102656003085497), Complex::new(3.655694325463572, 6.543736899360077)];

/// The columns of `T`.
pub(super) const REAL_COLUMN: [f64; STAGES] =
    [0.013576867344947943, 0.0016179004017190875, 0.07915785334744721, 0.41225608268046143, 1.0];
pub(super) const COMPLEX_COLUMNS: [[Complex; STAGES]; 2] = [
    [
        Complex::new(-0.011478515255229515, 0.01401985889287541),
        Complex::new(-0.007668830749180163, -0.024708578426518527),
        Complex::new(0.01939846399882895, -0.08180035370375117),
        Complex::new(0.40760117128019907, -0.19968242788680252),
        Complex::new(1.0, 0.0),
    ],
    [
        Complex::new(-0.010242047817908826, -0.04767387729029572),
        Complex::new(0.05017286451737106, 0.09433181918161143),
        Complex::new(-0.23053953404341795, -0.1027030453801259),
        Complex::new(0.37789390224886127, -0.46674413033249434),
        Complex::new(1.0, 0.0),
    ],
];

/// The rows of `T⁻¹`.
pub(super) const REAL_ROW: [f64; STAGES] =
    [27.697693775684087, 12.783337911304406, 3.20848938671343, -0.9514904122489162, 0.7415504960259897];
pub(super) const COMPLEX_ROWS: [[Complex; STAGES]; 2] = [
    [
        Complex::new(-16.5209401067595, -4.305721989937646),
        Complex::new(-8.688476739531783, 4.849995704764404),
        Complex::new(-0.08606453162700278, 0.9573643198484372),
        Complex::new(-0.04958488899127132, 1.20934600304247),
        Complex::new(0.2656140579191533, -0.5237317439676688),
    ],
    [
        Complex::new(2.672093218917456, 1.8740299037199024),
        Complex::new(2.2968077838795806, -1.9924828681719424),
        Complex::new(-1.5181801617297122, -0.5222078208040094),
        Complex::new(0.5253300951157295, 0.5920492840689743),
        Complex::new(-0.13638930593214812, -0.22495888507839018),
    ],
];

/// From the stages' changes to the coefficients of the polynomial through them, from the linear one on.
pub(super) const DENSE: [[f64; STAGES]; STAGES] = [
    [27.78093394406464, -3.641478498049213, 1.2525477211691187, -0.5920031671845428, 0.2],
    [-208.02785730090133, 77.88337605511782, -29.167414317829696, 14.111895563613205, -4.8],
    [524.1878839694918, -264.89491356822634, 137.90290440413477, -72.39587480540027, 25.2],
    [-543.8283560361325, 317.67586907995275, -202.09087094360743, 123.04335789978718, -44.8],
    [199.88739542347736, -127.022853068795, 92.10283313613321, -64.16737549081559, 25.2],
];
