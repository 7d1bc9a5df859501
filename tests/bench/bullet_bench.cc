// examples/box-pile.yaml in Bullet, with its default solver. Prints the seconds for the steps
// alone, and how many stacks stand.
#include <btBulletDynamicsCommon.h>

#include <chrono>
#include <cstdio>
#include <deque>

int main() {
  btStaticPlaneShape plane({0, 1, 0}, 0);
  btBoxShape box({0.5F, 0.5F, 0.5F});
  // The bodies are declared first, because they must outlive the world.
  std::deque<btRigidBody> bodies;
  btDefaultCollisionConfiguration configuration;
  btCollisionDispatcher dispatcher(&configuration);
  btDbvtBroadphase broad_phase;
  btSequentialImpulseConstraintSolver solver;
  btDiscreteDynamicsWorld world(&dispatcher, &broad_phase, &solver, &configuration);
  world.setGravity({0, -9.81F, 0});
  const auto add = [&](btScalar mass, btCollisionShape& shape, const btVector3& centre) {
    btVector3 inertia(0, 0, 0);
    if (mass > 0) shape.calculateLocalInertia(mass, inertia);
    btRigidBody& body = bodies.emplace_back(mass, nullptr, &shape, inertia);
    body.setWorldTransform(btTransform(btQuaternion::getIdentity(), centre));
    // Bullet multiplies the two bodies' friction coefficients.
    body.setFriction(btSqrt(0.5F));
    body.setActivationState(DISABLE_DEACTIVATION);
    world.addRigidBody(&body);
  };
  add(0, plane, {0, 0, 0});
  for (int i = 0; i < 4000; ++i) {
    const auto along = [](int index) { return 0.5F + 1.1F * static_cast<float>(index); };
    add(1, box, {along(i % 20), along(i / 20 % 10) + 0.1F, along(i / 200)});
  }
  const auto start = std::chrono::steady_clock::now();
  for (int step = 0; step < 300; ++step) world.stepSimulation(1.0F / 60, 0);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  int standing = 0;
  for (const btRigidBody& body : bodies)
    standing += body.getWorldTransform().getOrigin().y() > 9.4F ? 1 : 0;
  std::printf("%f %d\n", seconds.count(), standing);
}
