// The DEM contact law and the set-up of each kind of contact, against closed forms.
#include "gpu/contact/contact_law.h"

#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "gpu/contact/contact_setup.h"

namespace spindrift::test {
namespace {

constexpr ContactSettings kLawSettings = {.spacing = 0.01F,
                                          .seconds = 0.01F,
                                          .substep = 1e-3F,
                                          .longest_substep = 1e-3F,
                                          .slip_speed = 0.01F,
                                          .recovery_speed = 0.02F};
// At an overlap of kShallow it pushes with 1 N.
constexpr Contact<float> kDryContact = {
    .stiffness = 2000, .damping = 4, .friction = 0.5F, .static_friction = 0.8F};
constexpr float kShallow = 5e-4F;

// The force on a particle whose partner is below it, and moves at `relative` to it.
Vec3d ForceFromBelow(Contact<float>& contact, float gap, const Vec3f& relative = {},
                     const ContactSettings& settings = kLawSettings) {
  return Cast<double>(contact.Advance<1>(settings, {0, -1, 0}, gap, relative));
}

// The same for a contact's first substep.
Vec3d FirstForce(Contact<float> contact, float gap, const Vec3f& relative = {},
                 const ContactSettings& settings = kLawSettings) {
  return ForceFromBelow(contact, gap, relative, settings);
}

TEST(ContactLaw, PushesAsALinearSpringAndDamper) {
  EXPECT_LT(Length(FirstForce(kDryContact, -kShallow) - Axis(1)), 1e-6);
  EXPECT_NEAR(FirstForce(kDryContact, -8 * kShallow).y, 8, 1e-5);
  EXPECT_NEAR(FirstForce(kDryContact, -kShallow, {0, 0.1F, 0}).y, 1.4, 1e-6);
  EXPECT_NEAR(FirstForce(kDryContact, -kShallow, {0, -0.1F, 0}).y, 0.6, 1e-6);
}

TEST(ContactLaw, GivesNoForceAndForgetsItsSpringWithoutAnOverlap) {
  for (const float gap : {0.0F, 1e-9F, 1e-3F, 1e30F}) {
    Contact<float> contact = kDryContact;
    contact.spring = {0.3F, 0, 0};
    EXPECT_EQ(ForceFromBelow(contact, gap, {1, 2, 3}), Vec3d{}) << gap;
    EXPECT_EQ(contact.spring, Vec3f{}) << gap;
  }
}

TEST(ContactLaw, HasNoFrictionWhileItsDamperPulls) {
  EXPECT_LT(Length(FirstForce(kDryContact, -kShallow, {1, -0.5F, 0}) - Vec3d{0, -1, 0}), 1e-6);
}

TEST(ContactLaw, StiffensOnlyADeepOverlapInAShorterSubstep) {
  ContactSettings halved = kLawSettings;
  halved.substep /= 2;
  EXPECT_EQ(FirstForce(kDryContact, -kShallow, {0, 0.1F, 0}, halved),
            FirstForce(kDryContact, -kShallow, {0, 0.1F, 0}));
  // The first millimetre gives 2 N and the second four times that. The damping is doubled.
  EXPECT_NEAR(FirstForce(kDryContact, -2e-3F, {0, 0.1F, 0}, halved).y, 2 + 8 + 0.8, 1e-5);
}

TEST(ContactLaw, GivesNoTangentialForceWithoutFriction) {
  Contact<float> contact = {.stiffness = 2000, .damping = 4, .spring = {0.3F, 0, 0}};
  EXPECT_LT(Length(ForceFromBelow(contact, -kShallow, {3, 0, 4}) - Axis(1)), 1e-6);
  EXPECT_EQ(contact.spring, Vec3f{});
}

TEST(ContactLaw, SlidesAtCoulombsLimitWhateverTheSpeed) {
  for (const float speed : {0.5F, 50.0F, 5000.0F}) {
    const Vec3d force = FirstForce(kDryContact, -kShallow, Vec3f{0.6F, 0, -0.8F} * speed);
    EXPECT_LT(Length(force - Vec3d{0.3, 1, -0.4}), 1e-6) << speed;
  }
}

TEST(ContactLaw, HoldsAnyLoadUpToTheStaticLimitWithoutCreeping) {
  Contact<float> contact = kDryContact;
  contact.spring = {0.79F, 0, 0};
  for (int substep = 0; substep < 1000; ++substep)
    ASSERT_EQ(ForceFromBelow(contact, -kShallow).x, 0.79F);
  contact.spring = {5, 0, 0};
  EXPECT_NEAR(ForceFromBelow(contact, -kShallow).x, 0.8, 1e-6);
  // At half the slip speed, friction has gone a quarter of the way from static to kinetic.
  EXPECT_NEAR(ForceFromBelow(contact, -kShallow, {0.005F, 0, 0}).x, 0.725, 1e-6);
  EXPECT_NEAR(ForceFromBelow(contact, -kShallow, {0.01F, 0, 0}).x, 0.5, 1e-6);
}

TEST(ContactLaw, HasHalfItsNormalStiffnessAndDampingAlongTheSurface) {
  Contact<float> contact = kDryContact;
  for (int substep = 1; substep <= 100; ++substep) {
    ASSERT_NEAR(ForceFromBelow(contact, -kShallow, {1e-3F, 0, 0}).x,
                1000 * (substep * 1e-6) + 2 * 1e-3, 1e-6);
  }
}

TEST(ContactLaw, KeepsItsSpringInTheTangentPlaneAsTheNormalRotates) {
  Contact<float> contact = kDryContact;
  contact.spring = {0.3F, 0.4F, 0};
  EXPECT_LT(Length(ForceFromBelow(contact, -kShallow) - Vec3d{0.3, 1, 0}), 1e-6);
}

TEST(ContactLaw, AdheresWithAForceThatFadesOverItsRange) {
  Contact<float> contact = kDryContact;
  contact.adhesion = 3;
  const float range = kContactRange * kLawSettings.spacing;
  EXPECT_NEAR(FirstForce(contact, -kShallow).y, 1 - 3, 1e-6);
  EXPECT_NEAR(FirstForce(contact, 0).y, -3, 1e-6);
  EXPECT_NEAR(FirstForce(contact, range / 2).y, -1.5, 1e-6);
  EXPECT_EQ(FirstForce(contact, 1.01F * range), Vec3d{});
}

TEST(ContactLaw, IsEqualAndOppositeToTheBitAndStaysInCoulombsCone) {
  std::mt19937 random(1);
  const auto any = [&] { return static_cast<float>(static_cast<double>(random()) / 0x1p31 - 1); };
  for (int trial = 0; trial < 500; ++trial) {
    Contact<float> first = kDryContact;
    Contact<float> second = kDryContact;
    const float speed = std::pow(10.0F, 2 * any() - 2);
    for (int substep = 0; substep < 4; ++substep) {
      const Vec3f normal = Cast<float>(DirectionOr({any(), any(), any()}, Axis(0)));
      const Vec3f relative = Vec3f{any(), any(), any()} * speed;
      const float gap = 2e-3F * any() - 1e-3F;
      const Vec3f force = first.Advance<1>(kLawSettings, normal, gap, relative);
      ASSERT_EQ(second.Advance<1>(kLawSettings, -normal, gap, -relative), -force) << trial;
      const float push = -Dot(force, normal);
      ASSERT_LE(Length(Cast<double>(force + normal * push)), 0.8 * Max(push, 0.0F) + 1e-5) << trial;
    }
  }
}

constexpr Material kTestCloth = {
    .kind = Material::Kind::kCloth, .friction = 0.2F, .static_friction = 0.4F};
constexpr Material kTestGrains = {
    .kind = Material::Kind::kGrains, .friction = 0.8F, .static_friction = 0.9F, .adhesion = 2};
constexpr Material kTestShapeMatched = {
    .kind = Material::Kind::kSoftBody, .friction = 0.5F, .is_rigid = true};
constexpr Material kTestQuads = {
    .kind = Material::Kind::kQuads, .friction = 0.3F, .static_friction = 0.3F};
constexpr Material kTestRigidBody = {.kind = Material::Kind::kRigidBody, .friction = 0.45F};
// The effective mass of every contact here, in kg.
constexpr float kLawMass = 0.002F;

Contact<float> ContactWith(const Material& own, const ContactPartner& other) {
  return SetUpContact(kLawSettings, own, other, kLawMass);
}
Contact<float> ContactBetween(const Material& own, const Material& other) {
  return ContactWith(own, ContactPartner::OfParticle(other));
}
Contact<float> ColliderContact(const Material& own, double restitution = 0) {
  return ContactWith(own, ContactPartner::OfCollider({0.8, restitution}, {}));
}

TEST(ContactSetUp, GivesAllFourKindsOfContactTheSameStiffness) {
  for (const Contact<float>& contact :
       {ContactBetween(kTestCloth, kTestGrains), ContactBetween(kTestQuads, kTestQuads),
        ColliderContact(kTestCloth),
        ContactWith(kTestCloth, ContactPartner::OfRigidBody(kTestRigidBody))}) {
    EXPECT_FLOAT_EQ(contact.stiffness, kContactStiffness * kLawMass * 1e6F);
    EXPECT_EQ(contact.spring, Vec3f{});
    // Symplectic Euler is stable while k h² + 2 c h < 4 m. A particle gives each contact a fraction
    // of its mass, and the contact with a collider is the most damped.
    EXPECT_LT(contact.stiffness * 1e-6 + 2 * contact.damping * 1e-3,
              4 * kLawMass / kContactMassFraction);
  }
}

TEST(ContactSetUp, CombinesFrictionsByTheirGeometricMean) {
  const Contact<float> pair = ContactBetween(kTestCloth, kTestGrains);
  EXPECT_FLOAT_EQ(pair.friction, 0.4F);
  EXPECT_FLOAT_EQ(pair.static_friction, 0.6F);
  EXPECT_EQ(pair.adhesion, 0);
  EXPECT_FLOAT_EQ(ContactBetween(kTestQuads, kTestQuads).friction, 0.3F);
  EXPECT_FLOAT_EQ(ColliderContact(kTestCloth).friction, 0.4F);
  EXPECT_FLOAT_EQ(ContactWith(kTestCloth, ContactPartner::OfRigidBody(kTestRigidBody)).friction,
                  0.3F);
  EXPECT_EQ(ColliderContact({.kind = Material::Kind::kCloth}).static_friction, 0);
}

TEST(ContactSetUp, ScalesFrictionAndAppliesCohesionOnlyBetweenTwoGrains) {
  EXPECT_FLOAT_EQ(ContactBetween(kTestGrains, kTestGrains).friction, kGrainFrictionFraction * 0.8F);
  EXPECT_FLOAT_EQ(ContactBetween(kTestGrains, kTestGrains).adhesion, 2);
  EXPECT_FLOAT_EQ(ColliderContact(kTestGrains).friction, 0.8F);
  EXPECT_EQ(ColliderContact(kTestGrains).adhesion, 0);
}

TEST(ContactSetUp, GivesThePairTheSameContactInEitherOrder) {
  const Material all[] = {kTestCloth,
                          kTestGrains,
                          kTestShapeMatched,
                          kTestQuads,
                          {.adhesion = 0.1F, .viscous_drag = 0.2F}};
  for (const Material& a : all) {
    for (const Material& b : all) {
      for (const float gap : {-kShallow, kShallow}) {
        EXPECT_EQ(FirstForce(ContactBetween(a, b), gap, {0.1F, 0.2F, 0}),
                  FirstForce(ContactBetween(b, a), gap, {0.1F, 0.2F, 0}));
      }
    }
  }
}

TEST(ContactSetUp, GivesALiquidViscousDragInPlaceOfFriction) {
  const Material liquid = {.friction = 1, .static_friction = 1, .viscous_drag = 0.2F};
  const Contact<float> contact = ContactBetween(liquid, kTestCloth);
  const float range = kContactRange * kLawSettings.spacing;
  for (const float speed : {1e-3F, 1.0F, 100.0F}) {
    const Vec3f sliding = {speed, 0, 0};
    for (const float gap : {-4 * kShallow, -kShallow, 0.0F})
      EXPECT_NEAR(FirstForce(contact, gap, sliding).x / speed, 0.2, 1e-6);
    EXPECT_NEAR(FirstForce(contact, range / 2, sliding).x / speed, 0.1, 1e-6);
    EXPECT_EQ(FirstForce(contact, 1.01F * range, sliding), Vec3d{});
  }
  EXPECT_EQ(FirstForce(ContactBetween({}, kTestCloth), -kShallow, {1, 0, 0}).x, 0);
}

TEST(ContactSetUp, LimitsALiquidsDragSoThatOneSubstepNeverReversesTheSliding) {
  const Contact<float> contact = ContactBetween({.viscous_drag = 1e9F}, kTestCloth);
  const double lost_speed = FirstForce(contact, 0, {1, 0, 0}).x * kLawSettings.substep / kLawMass;
  EXPECT_NEAR(lost_speed, kContactDamping / 2, 1e-6);
  EXPECT_LT(lost_speed, 1);
}

TEST(ContactSetUp, MakesAStickyColliderHoldAtItsOverlapWithoutABounce) {
  const Contact<float> contact =
      ContactWith(kTestCloth, ContactPartner::OfCollider({0, 1}, {.kind = Response::Kind::kStick}));
  EXPECT_NEAR(FirstForce(contact, -kStickOverlap * kLawSettings.spacing).y, 0, 1e-6);
  EXPECT_LT(FirstForce(contact, 0).y, 0);
  EXPECT_EQ(contact.friction, kStickFriction);
  EXPECT_EQ(contact.damping, ColliderContact(kTestCloth, 0).damping);
}

// The ratio of the speeds after and before an impact, integrated by symplectic Euler in
// `divisions` parts of each substep. With many, it is the restitution of the continuous law. The
// contact is first seen `phase` of a part after it begins.
double ReboundOf(Contact<float> contact, double mass, int divisions, double phase = 0.5) {
  constexpr double kImpactSpeed = 0.01;
  const double seconds = kLawSettings.substep / static_cast<double>(divisions);
  double velocity = -kImpactSpeed;
  double gap = velocity * seconds * phase;
  for (int step = 0; gap < 0 && step < 40 * divisions; ++step) {
    const Vec3f relative = {0, static_cast<float>(-velocity), 0};
    velocity += ForceFromBelow(contact, static_cast<float>(gap), relative).y / mass * seconds;
    gap += velocity * seconds;
  }
  return velocity / kImpactSpeed;
}

// The restitution of a linear spring and damper with this damping ratio.
double RestitutionAt(double ratio) {
  return std::exp(-M_PI * ratio / std::sqrt(1 - ratio * ratio));
}

TEST(ContactSetUp, DampsAnImpactOnAColliderToItsRestitutionInTheLimitOfShortSubsteps) {
  constexpr double kParticleMass = kLawMass / kContactMassFraction;
  for (const double restitution : {0.1, 0.3, 0.6, 0.9, 1.0}) {
    EXPECT_NEAR(ReboundOf(ColliderContact(kTestCloth, restitution), kParticleMass, 200),
                restitution, 0.002);
  }
  // The damping ratio is capped, so a restitution of zero leaves a rebound of 4.6%.
  EXPECT_NEAR(ReboundOf(ColliderContact(kTestCloth, 0), kParticleMass, 200),
              RestitutionAt(kMaxColliderDampingRatio), 0.002);
}

// An impact then lasts about eight substeps, so the rebound depends on where in one it begins.
TEST(ContactSetUp, MissesTheRestitutionByUpToATenthAtTheLongestSubstep) {
  double worst = 0;
  for (const double restitution : {0.0, 0.1, 0.3, 0.6, 0.9, 1.0}) {
    for (const double phase : {0.01, 0.25, 0.5, 0.75, 1.0}) {
      const double rebound = ReboundOf(ColliderContact(kTestCloth, restitution),
                                       kLawMass / kContactMassFraction, 1, phase);
      worst = Max(worst, Abs(rebound - restitution));
    }
  }
  EXPECT_NEAR(worst, 0.1, 0.01);
}

TEST(ContactSetUp, IgnoresRestitutionBetweenParticlesAndAgainstARigidBody) {
  Material bouncy = kTestCloth;
  bouncy.restitution = 1;
  const double ratio = kContactDamping / 2 * std::sqrt(kContactMassFraction / kContactStiffness);
  for (const Material& own : {kTestCloth, bouncy}) {
    for (const Contact<float>& contact :
         {ContactBetween(own, own), ContactWith(own, ContactPartner::OfRigidBody(kTestRigidBody))})
      EXPECT_NEAR(ReboundOf(contact, kLawMass / kContactMassFraction, 200), RestitutionAt(ratio),
                  0.002);
  }
}

TEST(ContactSetUp, CompletesAShapeMatchedBodysContactOnceItsMassIsSplit) {
  // The damping gives the restitution when the contacts' split masses add up to this fraction of
  // the body's mass. They add up to less than all of it because they allow for its rotation.
  const double fraction = kRigidStiffness * std::pow(2 * kInelasticDampingRatio / kRigidDamping, 2);
  for (const double restitution : {0.0, 0.3, 0.6, 1.0}) {
    Contact<float> contact = ColliderContact(kTestShapeMatched, restitution);
    ASSERT_EQ(contact.stiffness, kStiffnessPending);
    SetUpSplitMass(kLawSettings, 3, contact);
    EXPECT_FLOAT_EQ(contact.stiffness, kRigidStiffness * 3 * 1e6F);
    EXPECT_NEAR(ReboundOf(contact, 3 / fraction, 200), restitution, 0.005);
  }
  EXPECT_EQ(ContactBetween(kTestShapeMatched, kTestShapeMatched).stiffness, kStiffnessPending);
  EXPECT_GT(ContactBetween(kTestShapeMatched, kTestCloth).stiffness, 0);
}

TEST(ContactSlack, CoversAnyOverlapOfANewbornAndOnlyADeepOneOtherwise) {
  EXPECT_EQ(SetUpSlack(kLawSettings, {}, -kShallow, true), kShallow);
  EXPECT_EQ(SetUpSlack(kLawSettings, {}, -kShallow, false), 0);
  EXPECT_EQ(SetUpSlack(kLawSettings, {}, -4e-3F, false), 4e-3F);
  for (const float gap : {0.0F, 1e-3F}) EXPECT_EQ(SetUpSlack(kLawSettings, {}, gap, true), 0);
  EXPECT_EQ(SetUpSlack(kLawSettings, {.is_found = true}, -4e-3F, true), 0);
}

TEST(ContactSlack, ShrinksAtTheRecoverySpeedAsThePairSeparates) {
  ContactHistory history = {.is_found = true, .slack = 4e-3F};
  for (int step = 1; step <= 25; ++step) {
    history.slack = SetUpSlack(kLawSettings, history, -history.slack, false);
    ASSERT_NEAR(history.slack, Max(4e-3 - step * 0.02 * 0.01, 0.0), 1e-8);
  }
  EXPECT_EQ(SetUpSlack(kLawSettings, {.is_found = true, .slack = 4e-3F}, 1e-3F, false), 0);
}

TEST(ContactSlack, StopsShrinkingWhileThePairIsJammedAndNeverGrows) {
  ContactHistory history = {.is_found = true, .slack = 4e-3F};
  for (int step = 0; step < 25; ++step)
    history.slack = SetUpSlack(kLawSettings, history, -4e-3F, false);
  EXPECT_NEAR(history.slack, 4e-3 - kDeepOverlap * kLawSettings.spacing, 1e-8);
  EXPECT_EQ(SetUpSlack(kLawSettings, history, -9e-3F, false), history.slack);
}

TEST(ContactKeys, AreNeverZeroAndLeaveTheTopBitFree) {
  for (const int64_t id : {0LL, 0x7FFFFFFELL, 0x7FFFFFFFLL, 0x80000000LL, 0x7FFFFFFFFFFFFFFFLL}) {
    EXPECT_NE(ContactKey(id), 0);
    EXPECT_EQ(ContactKey(id) >> 31, 0);
  }
}

}  // namespace
}  // namespace spindrift::test
